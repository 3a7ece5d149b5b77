# shellcheck shell=bash
# Sourced by every script in this folder: messages, privileges and package installation.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PATH=$PATH:/usr/sbin:/sbin
# Where programs that are fetched go. An installed copy of these scripts has no build folder.
TOOLS=$ROOT/build/tools
[ -f "$ROOT/CMakeLists.txt" ] || TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/imgctl/tools

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local missing=() package
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing ${missing[*]}"
    [ -n "${lists_updated:-}" ] || as_root apt-get update -qq >&2 || say "some package lists are out of date; going on"
    lists_updated=1
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
    need_packages build-essential cmake pkg-config ca-certificates check libarchive-dev \
        libcurl4-openssl-dev libgit2-dev libglib2.0-dev libisal-dev libjansson-dev libprotobuf-c-dev \
        libmicrohttpd-dev libnghttp2-dev libsqlite3-dev libssl-dev libyaml-dev libzstd-dev protobuf-c-compiler protobuf-compiler
}

# The version in CMakeLists.txt.
product_version() { sed -n 's/^project(imgctl VERSION \([0-9.]*\) .*/\1/p' "$ROOT/CMakeLists.txt"; }

# build_product DIR [CMAKE OPTION...]
build_product() {
    local dir=$1
    shift
    need_build_packages
    say "compiling into $dir"
    cmake -S "$ROOT" -B "$dir" -DIMG_DEVELOP=ON "$@" >/dev/null
    cmake --build "$dir" -j "$(nproc)" >/dev/null
}

# The version in the default of `bases.micromamba`.
MICROMAMBA_VERSION=2.9.0

# Puts that micromamba on PATH: from conda-forge if another is there, else from its official image.
need_micromamba() {
    local dir=$TOOLS/micromamba-$MICROMAMBA_VERSION container
    PATH=$dir/bin:$PATH
    hash -r
    [ "$(micromamba --version 2>/dev/null)" != "$MICROMAMBA_VERSION" ] || return 0
    say "installing micromamba $MICROMAMBA_VERSION"
    if command -v micromamba >/dev/null; then
        micromamba create -q -y --no-deps -p "$dir" -c conda-forge "micromamba=$MICROMAMBA_VERSION" >/dev/null
        hash -r
        return
    fi
    mkdir -p "$dir/bin"
    container=$(docker create "mambaorg/micromamba:$MICROMAMBA_VERSION")
    docker cp -L "$container:/bin/micromamba" "$dir/bin/micromamba"
    docker rm "$container" >/dev/null
}

# Installs each conda-forge package into a prefix of its own under $TOOLS, and onto PATH.
need_conda_tools() {
    local package prefix
    for package; do
        prefix=$TOOLS/${package%%=*}
        if [ ! -d "$prefix/bin" ]; then
            need_micromamba
            say "installing $package from conda-forge"
            micromamba create -q -y -p "$prefix" -c conda-forge "$package" >/dev/null
        fi
        PATH=$PATH:$prefix/bin
    done
}

# The Debian mirror that apt is configured with.
debian_mirror() {
    [ -n "$(apt-get indextargets)" ] || as_root apt-get update -qq >&2
    # shellcheck disable=SC2016 # apt expands this.
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . ||
        die "apt has no Debian mirror configured"
}

# apt_get_of STATE ARCHITECTURE SOURCES ARGUMENT...: apt-get on the lines SOURCES, with its state in a
# folder of its own, so that the machine's sources stay as they are.
apt_get_of() {
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o APT::Sandbox::User=root -o Acquire::Languages=none
        -o Dir::State::Status=/dev/null -o "APT::Architecture=$2" -o "APT::Architectures=$2")
    if [ ! -d "$1/lists" ]; then
        need_packages debian-archive-keyring
        mkdir -p "$1/lists/partial"
        sed -E 's|^(deb(-src)?) |\1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' <<<"$3" >"$1/sources.list"
        "${apt[@]}" update >&2
    fi
    (cd "$1" && "${apt[@]}" "${@:4}") >&2
}

# unpack_debs FOLDER SUITE ARCHITECTURE PACKAGE...
unpack_debs() {
    local state deb
    [ ! -d "$1" ] || return 0
    say "unpacking ${*:4} of Debian $2"
    state=$(mktemp -d)
    mkdir -p "$state/root" "${1%/*}"
    apt_get_of "$state" "$3" "deb $(debian_mirror) $2 main" download "${@:4}"
    for deb in "$state"/*.deb; do dpkg-deb -x "$deb" "$state/root"; done
    mv "$state/root" "$1"
    rm -rf "$state"
}

# Puts the engine of another Debian release in front of PATH.
use_docker_of() {
    local unpacked=$TOOLS/docker-$1
    unpack_debs "$unpacked" "$1" "$(dpkg --print-architecture)" docker.io containerd
    PATH=$unpacked/usr/sbin:$unpacked/usr/bin:$PATH
}

# leave_stack DIR: removes a stack that is not to be kept. It waits for that, since a CI runner ends
# what a job leaves running, and gigabytes would stay after every run.
leave_stack() {
    [ -n "${IMGCTL_STACK:-}" ] || "$ROOT/scripts/stack" remove "$1" || say "$1 could not be removed"
}

# use_stack [OPTION OF scripts/stack]: starts a private engine and registry for this script. They are
# removed at its end, unless IMGCTL_STACK names a folder to keep them in.
# shellcheck disable=SC2120 # Most scripts give no option.
use_stack() {
    local exports
    STACK=${IMGCTL_STACK:-$(mktemp -d /var/tmp/imgctl-stack.XXXX)}
    trap 'leave_stack "$STACK"' EXIT
    exports=$("$ROOT/scripts/stack" start "$STACK" "$@")
    eval "$exports"
}
