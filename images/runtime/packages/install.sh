# shellcheck shell=bash
# step.sh runs this in place of the script of $COMPONENT, where that installs an entry's packages or
# locked ones. It puts its own functions before the installers, and then runs that script.
#
# What imgctl has put beside this file says what to do:
#
#   pins.tsv      install exactly these: call, name, version, SHA-256, file
#   solve         choose the packages, and list them in /solved/pins.tsv
#   earlier.tsv   when solving: the earlier choice, with a sixth column that is 1 for what should stay
#   same-question that choice was made for the same request, from the same indexes
#   keep          copy what is downloaded to /solved/files
#   files/        locked files from the mirror, by their SHA-256
#
# With neither of the first two, the newest packages are installed. A script's calls of one installer
# are told apart by their order: apt, apt-2 and so on.
GIVEN=$HERE
HERE=/opt/imgctl/components/$COMPONENT
SCRATCH=$(mktemp -d)
# The classic builder has no mounts, so there the given files are copies.
trap 'rm -rf "$SCRATCH"; [ ! -w "$GIVEN" ] || rm -rf "$GIVEN"' EXIT

# shellcheck source=images/runtime/packages/pins.sh
. "$GIVEN/pins.sh"
# shellcheck source=images/runtime/packages/apt.sh
. "$GIVEN/apt.sh"
# shellcheck source=images/runtime/packages/conda.sh
. "$GIVEN/conda.sh"
# shellcheck source=images/runtime/packages/pip.sh
. "$GIVEN/pip.sh"

# part.sh's download, as a locked file. Whether it needs curl must not depend on the mirror.
if declare -F fetch >/dev/null; then
    eval "plain_$(declare -f fetch)"
    fetch() {
        [ -n "${DOWNLOAD_URL:-}" ] || plain_fetch "$1"
        command -v curl >/dev/null || apt_install curl ca-certificates
        printf '%s\t' "$COMPONENT" "$DOWNLOAD_VERSION" "$DOWNLOAD_SHA256" "${DOWNLOAD_URL##*/}" | record file
        take_given "$DOWNLOAD_SHA256" "$1" || plain_fetch "$1"
        keep "$DOWNLOAD_SHA256" "$1"
    }
fi

if [ -n "${APT_PACKAGES:-}" ]; then
    PACKAGES=$APT_PACKAGES
    read -ra packages <<<"$PACKAGES"
    [ -f "$HERE/install.sh" ] || last_call=1
    apt_install "${packages[@]}"
fi
# shellcheck source=/dev/null
[ ! -f "$HERE/install.sh" ] || . "$HERE/install.sh"
[ -z "${OWNER:-}" ] || chown -hR "$OWNER" "$PREFIX"
