# shellcheck shell=bash
groupadd --gid 1014 jenkins
useradd --uid 1014 --gid 1014 --groups video --home-dir /var/lib/jenkins --create-home --shell /bin/bash jenkins
echo 'jenkins ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/jenkins
chmod 0440 /etc/sudoers.d/jenkins
