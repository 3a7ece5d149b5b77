# shellcheck shell=bash
add_user jenkins 1014 /var/lib/jenkins
