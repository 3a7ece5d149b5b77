# shellcheck shell=bash
# Builds one part: part.sh NAME
# The install script fills $PREFIX. That, and whatever it puts under /out, is all that is kept.
set -euo pipefail
WORK=$(mktemp -d)
export HOME=$WORK CONDA_OVERRIDE_GLIBC=$GLIBC

trust=()
if [ -f /opt/imgctl/ca.crt ]; then
    cat /opt/imgctl/ca.crt /etc/ssl/certs/ca-certificates.crt >"$WORK/ca.crt" 2>/dev/null || true
    export CURL_CA_BUNDLE=$WORK/ca.crt SSL_CERT_FILE=$WORK/ca.crt NODE_EXTRA_CA_CERTS=$WORK/ca.crt
    trust=(--ssl-verify "$WORK/ca.crt")
fi

# conda_install FOLDER SPEC...: micromamba checks each package against the channel's checksum.
conda_install() {
    /opt/imgctl/micromamba create -y -r "$WORK/mamba" -c conda-forge ${trust[@]+"${trust[@]}"} -p "$@"
}

# conda_pick FOLDER PATTERN SPEC...: solves for the specs, but installs only the packages whose
# names match PATTERN. The image's own CUDA stands in for what they depend on.
conda_pick() {
    local folder=$1 pattern=$2 plan
    shift 2
    plan=$(CONDA_OVERRIDE_CUDA=$CUDA_VERSION conda_install "$folder" --dry-run --json "$@") || {
        echo "$plan" >&2
        return 1
    }
    {
        echo @EXPLICIT
        sed -n 's/^ *"\(sha256\|url\)": "\(.*\)",\?$/\2/p' <<<"$plan" | paste - - |
            awk '{ print $2 "#" $1 }' | grep -E "/($pattern)-[^-/]+-[^-/]+$" | sort -u
    } >"$WORK/picked.txt"
    conda_install "$folder" --file "$WORK/picked.txt"
}

# expose FOLDER PROGRAM...: links only these into $PREFIX/bin, so that the rest of a conda
# environment shadows nothing on PATH.
expose() {
    local program
    mkdir -p "$PREFIX/bin"
    for program in "${@:2}"; do ln -s "$1/$program" "$PREFIX/bin/"; done
}

# fetch FILE: downloads the row of the component's downloads.tsv that suits this image.
fetch() {
    [ -n "${DOWNLOAD_URL:-}" ] ||
        die "No source has ${HERE##*/} ${VERSION:-} for this image:" \
            "add its URL and SHA-256 to images/components/${HERE##*/}/downloads.tsv."
    command -v curl >/dev/null || apt_install curl ca-certificates
    curl -fsSL --retry 3 -o "$1" "$DOWNLOAD_URL"
    sha256sum -c - <<<"$DOWNLOAD_SHA256  $1" || die "The download does not have the SHA-256 $DOWNLOAD_SHA256."
}

# Has the loader find the libraries in a folder. The manifest must say `ldconfig: true`.
add_library_folder() {
    mkdir -p /out/etc/ld.so.conf.d
    echo "$1" >"/out/etc/ld.so.conf.d/00-imgctl-${HERE##*/}.conf"
}

mkdir -p "/out${PREFIX%/*}"
# shellcheck source=images/runtime/step.sh
. /opt/imgctl/step.sh "$1"
mv "$PREFIX" "/out$PREFIX"
rm -rf "$WORK"
