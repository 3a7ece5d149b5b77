# shellcheck shell=bash
# Runs one component's install script while an image is built: step.sh NAME
# The script finds its own files in $HERE, and may call the functions below.
set -euo pipefail
# An engine reads the two streams apart, which can put an error ahead of the output before it.
exec 2>&1
trap 'echo "${BASH_SOURCE[0]##*/}, line $LINENO: $BASH_COMMAND" >&2' ERR
export DEBIAN_FRONTEND=noninteractive
HERE=/opt/imgctl/components/$1

die() {
    echo "$*" >&2
    exit 1
}

apt_install() {
    local log
    log=$(mktemp)
    if ! apt-get -o Acquire::Retries=3 update 2>&1 | tee "$log"; then
        ! grep -q NO_PUBKEY "$log" ||
            die "The base image lacks the key that one of its apt repositories is now signed with." \
                "NVIDIA changed its key in April 2022: use a newer base ('imgctl lock --update')."
        exit 1
    fi
    apt-get -o Acquire::Retries=3 install -y --no-install-recommends "$@"
    apt-get clean
    rm -rf "$log" /var/lib/apt/lists/*
}

if [ -n "${PACKAGES:-}" ]; then
    read -ra packages <<<"$PACKAGES"
    apt_install "${packages[@]}"
fi
# shellcheck source=/dev/null
[ ! -f "$HERE/install.sh" ] || . "$HERE/install.sh"
