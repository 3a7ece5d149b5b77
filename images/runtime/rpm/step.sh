# shellcheck shell=bash
# What step.sh is on an RPM system: runs one component's install script, which may call these.
set -euo pipefail
exec 2>&1
trap 'echo "${BASH_SOURCE[0]##*/}, line $LINENO: $BASH_COMMAND" >&2' ERR
HERE=/opt/imgctl/components/$1

die() {
    echo "$*" >&2
    exit 1
}

# Most -devel packages are in a repository that is there but switched off, under one of these names.
dnf_options=(-y --setopt=install_weak_deps=False --setopt=tsflags=nodocs --setopt=cachedir=/tmp/imgctl-dnf)
for repository in powertools crb; do
    ! grep -qsx "\[$repository\]" /etc/yum.repos.d/*.repo || dnf_options+=("--enablerepo=$repository")
done

dnf_get() { dnf "${dnf_options[@]}" install "$@"; }

# A package such as epel-release adds the repository that others come from, so it goes first.
dnf_install() {
    local package first=() rest=()
    for package; do
        if [[ $package == *-release ]]; then first+=("$package"); else rest+=("$package"); fi
    done
    [ ${#first[@]} = 0 ] || last_call='' dnf_get "${first[@]}"
    [ ${#rest[@]} = 0 ] || dnf_get "${rest[@]}"
    rm -rf /tmp/imgctl-dnf
}

# Rocky's own image has no find, and a part is made before `base` has added it. What a part installs
# for its own use does not reach the image, so this is not locked.
find() {
    type -P find >/dev/null || command dnf "${dnf_options[@]}" install findutils >&2
    command find "$@"
}

# Scripts that suit any system ask for a few tools by Debian's names.
apt_install() {
    local package names=()
    for package; do
        case $package in
        g++) names+=(gcc-c++) ;;
        xz-utils) names+=(xz) ;;
        *) names+=("$package") ;;
        esac
    done
    dnf_install "${names[@]}"
}

if [ -n "${PACKAGES:-}" ]; then
    read -ra packages <<<"$PACKAGES"
    dnf_install "${packages[@]}"
fi
# shellcheck source=/dev/null
[ ! -f "$HERE/install.sh" ] || . "$HERE/install.sh"
