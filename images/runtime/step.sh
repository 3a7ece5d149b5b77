# shellcheck shell=bash
# Runs one component's install script while an image is built:
#
#   step.sh NAME [SETTING=VALUE...] [-- VARIABLE=VALUE...]
#
# The settings are imgctl's. The functions here and in packages/ read them from img_told, and never
# from the environment, which is the user's. The variables are the user's too; one that is written
# with += goes in front of a search path. The script finds its own files in $HERE.
set -euo pipefail
# An engine reads the two streams apart, which can put an error ahead of the output before it.
exec 2>&1

die() {
    echo "$*" >&2
    exit 1
}

# add_user NAME NUMBER HOME: the account that the image runs as, with sudo unless that is for serving.
add_user() {
    local taken account
    # A base may have given the name or the number away: Ubuntu 24.04 has a user of 1000.
    for taken in "$1" "$2"; do
        account=$(getent passwd "$taken") || continue
        [ "$(id -u "${account%%:*}")" -ge 1000 ] || die "user: '$taken' is the system's own account ${account%%:*}; choose another."
        userdel --remove "${account%%:*}"
    done
    ! getent group "$1" >/dev/null || groupdel "$1"
    groupadd --non-unique --gid "$2" "$1"
    # A large number would make the login records huge.
    useradd --no-log-init --uid "$2" --gid "$2" --groups video --home-dir "$3" --create-home --shell /bin/bash "$1"
    [ "${img_told[SUDO]:-}" != no ] || return 0
    mkdir -p /etc/sudoers.d
    echo "$1 ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/imgctl
    chmod 0440 /etc/sudoers.d/imgctl
}

# give_prefix OWNER: hands over what root has made there.
give_prefix() {
    [[ $1 == 0:* || ! -e ${img_told[PREFIX]} ]] || chown -hR --from=0 "$1" "${img_told[PREFIX]}"
}

# Moves the image's variables into img_image, but for those that say how to reach a server.
img_set_aside() {
    local img_pair
    while IFS= read -rd '' img_pair; do
        img_image[${img_pair%%=*}]=${img_pair#*=}
        case ${img_pair%%=*} in
        *_proxy | *_PROXY | APT_CONFIG | *_CHANNEL_ALIAS | PIP_*INDEX_URL | PIP_TRUSTED_HOST | PIP_CONFIG_FILE) ;;
        *) unset -v "${img_pair%%=*}" 2>/dev/null || true ;;
        esac
    done < <(command -p env -0)
    export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
}

img_take_arguments() {
    local img_name
    while [[ $# -gt 0 && $1 != -- ]]; do
        img_told[${1%%=*}]=${1#*=}
        [[ $1 == OWNER=* ]] || export "${1?}"
        shift
    done
    while shift && [ $# -gt 0 ]; do
        img_name=${1%%=*}
        if [[ -o privileged && $img_name == *+ ]]; then
            img_image[${img_name%+}]=${1#*=}${img_image[${img_name%+}]:+:${img_image[${img_name%+}]}}
        elif [[ -o privileged ]]; then
            img_image[$img_name]=${1#*=}
        else
            export "${1?}"
        fi
    done
}

# img_end STATUS: two statuses tell imgctl why an installer failed, so a script's own cannot be one of them.
img_conflict=65 img_out_of_reach=69
img_end() { [[ $1 != "$img_conflict" && $1 != "$img_out_of_reach" ]] || die "The script ended with exit code $1."; }
trap 'img_end $?' EXIT

img_component=$1
img_given=/opt/imgctl/components/_packages
img_in_shell=${IMGCTL_AGAIN:-}
declare -A img_told=() img_image=()
# The scripts that come with imgctl are started with -p, under which bash too ignores the environment.
[[ ! -o privileged ]] || img_set_aside
img_take_arguments "${@:2}"
export DEBIAN_FRONTEND=noninteractive
HERE=/opt/imgctl/components/$img_component

if [[ ${BASH_SOURCE[1]:-} == */part.sh ]]; then img_start_part; fi
# shellcheck source=images/runtime/packages/install.sh
[ ! -f "$img_given/install.sh" ] || . "$img_given/install.sh"
set --
# The script may set traps of its own, or end with `exit`.
(
    # What has a verdict has been explained.
    trap '[ -s "${img_tmp:-}/verdict" ] || echo "${BASH_SOURCE[0]##*/}, line $LINENO: $BASH_COMMAND" >&2' ERR
    # shellcheck source=/dev/null
    [ ! -f "$HERE/install.sh" ] || . "$HERE/install.sh"
)
[ -z "${img_told[OWNER]:-}" ] || give_prefix "${img_told[OWNER]}"
