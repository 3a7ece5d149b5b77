# shellcheck shell=bash
[ "$USER_NAME" != root ] || return 0
# A base may have given the name or the number away: Ubuntu 24.04 has a user of 1000.
for taken in "$USER_NAME" "$USER_ID"; do
    account=$(getent passwd "$taken") || continue
    [ "$(id -u "${account%%:*}")" -ge 1000 ] || die "user: '$taken' is the system's own account ${account%%:*}; choose another."
    userdel --remove "${account%%:*}"
done
! getent group "$USER_NAME" >/dev/null || groupdel "$USER_NAME"
groupadd --non-unique --gid "$USER_ID" "$USER_NAME"
# A large number would make the login records huge.
useradd --no-log-init --uid "$USER_ID" --gid "$USER_ID" --groups video --create-home --shell /bin/bash "$USER_NAME"
mkdir -p /etc/sudoers.d
echo "$USER_NAME ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/imgctl
chmod 0440 /etc/sudoers.d/imgctl
