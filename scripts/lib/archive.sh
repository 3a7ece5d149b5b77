# shellcheck shell=bash
# Sourced by the scripts that make or read a release archive.

debian_arch() { if [ "$1" = x86_64 ]; then echo amd64; else echo arm64; fi; }

# open_archive ARCHIVE FOLDER: unpacks it there, and sets VERSION, CPU and FILES, which is its top folder.
# shellcheck disable=SC2034 # The caller reads them.
open_archive() {
    [[ ${1##*/} =~ ^imgctl-([0-9.]+)-linux-(x86_64|aarch64)\.tar\.gz$ ]] ||
        die "$1 is not named as a release archive is: imgctl-VERSION-linux-ARCH.tar.gz"
    VERSION=${BASH_REMATCH[1]} CPU=${BASH_REMATCH[2]}
    FILES=$2/$(debian_arch "$CPU")
    mkdir -p "$FILES"
    tar -xzf "$1" -C "$FILES" --strip-components=1 --no-same-owner
    touch -r "$FILES/bin/imgctl" "$FILES"
}
