# shellcheck shell=bash
[ "$USER_NAME" = root ] || add_user "$USER_NAME" "$USER_ID" "/home/$USER_NAME"
