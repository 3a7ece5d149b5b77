# shellcheck shell=bash disable=SC2154 # step.sh sets what starts with img_.
# What step.sh gives a script that installs packages: functions that stand before the installers.
#
# What imgctl has put beside this file says what they do:
#
#   pins.tsv      install exactly these: call, name, version, SHA-256, file
#   solve         choose the packages, and list them in /solved/pins.tsv
#   earlier.tsv   when solving: the earlier choice. A sixth column is 1 for what should stay, firm for what must,
#                 and 0 for what may move. Or it starts an *aim*, with a version in a seventh: >=, > or != that
#                 version; least for the oldest that is >= it, or next for the oldest that is >. A package that the
#                 base has is listed with no file
#   only-listed   of the base's packages, upgrade only those in earlier.tsv
#   cooldown      when solving: take nothing that was published after this time, in seconds since 1970
#   spared.tsv    but for these: an installer, a name, and a version or *; and a SHA-256 if only that file is meant
#   not-malicious.txt   when solving: constraints for pip, each a name and a specifier, that no malicious version meets
#   same-sources  that choice was made on the same system and indexes, so what they have dropped may stay
#   keep          copy what is downloaded to /solved/files
#   quick         when solving: only uv may, and the answer goes to descriptor 3; see wheels.sh
#   apart         install each pin by itself, and report its files to descriptor 3; see wheels.sh
#   prepare       get a package ready to be compiled: its name, and the architectures; see project_compile.sh
#   laid.tsv      conda's pins that imgctl adds afterwards
#   files/        locked files from the mirror, by their SHA-256
#   ca.crt        the authorities that the building machine trusts
#
# With neither of the first two, the newest packages are installed. A script's calls of one installer
# are told apart by their order: apt, apt-2 and so on.

# All downloads, lists and caches go here. It is hidden, since many scripts end with `rm -rf /tmp/*`.
img_tmp=/tmp/.imgctl
# shellcheck disable=SC2034 # The installers read it.
img_netrc=${img_told[NETRC]:-}
mkdir "$img_tmp"

img_finish() {
    local status=$? verdict='' words
    if [[ $status != 0 && -s $img_tmp/verdict ]]; then
        read -r verdict words <"$img_tmp/verdict"
        echo "$words"
    fi
    rm -rf "$img_tmp"
    # The classic builder has no mounts, so there the given files are copies.
    [[ -n $img_in_shell || ! -w $img_given ]] || rm -rf "$img_given"
    [ -z "$verdict" ] || exit "$verdict"
    img_end $status
}
trap img_finish EXIT

# shellcheck source=images/runtime/packages/pins.sh
. "$img_given/pins.sh"
# A step is given only the installers that its script names, and never both of the first two.
for img_installer in apt dnf conda pip; do
    # shellcheck source=/dev/null
    [ ! -f "$img_given/$img_installer.sh" ] || . "$img_given/$img_installer.sh"
done

# note_package KIND NAME VERSION: puts in the image's inventory what no package manager has a record of there.
note_package() {
    local folder=${img_root:-}/usr/share/imgctl/packages prefix=${img_told[PREFIX]}
    mkdir -p "$folder"
    printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "$prefix" >>"$folder/$img_component-${prefix##*/}.tsv"
}

# fetch FILE: downloads the row of the component's downloads.tsv that suits this image.
fetch() {
    local url=${img_told[DOWNLOAD_URL]:-} hash=${img_told[DOWNLOAD_SHA256]:-}
    [ -n "$url" ] ||
        die "No source has $img_component ${img_told[VERSION]} for this image:" \
            "add its URL and SHA-256 to images/components/$img_component/downloads.tsv."
    # Whether it needs curl must not depend on the mirror.
    command -v curl >/dev/null || apt_install curl ca-certificates
    forget_verdict
    printf '%s\t' "$img_component" "${img_told[DOWNLOAD_VERSION]}" "$hash" "${url##*/}" | record file
    take_given "$hash" "$1" || curl -fsSL --retry 3 -o "$1" "$url"
    has_hash "$hash" "$1" || die "The download does not have the SHA-256 $hash."
    keep "$hash" "$1"
    note_package download "$img_component" "${img_told[DOWNLOAD_VERSION]}"
}

# upgrade_base: imgctl gives the packages that the last line names layers of their own.
upgrade_base() {
    if is_locked && ! grep -q "^$system_installer-upgrade"$'\t' "$img_pins"; then return; fi
    list_system >"$img_tmp/before"
    settle_base "$system_installer-upgrade" "$img_tmp/before"
    last_call='' upgrade_system "$system_installer-upgrade"
    is_locked || note_replaced "$system_installer-upgrade" "$img_tmp/before"
    list_system | awk 'NR == FNR { had[$0]; next } !($0 in had) { print $1 }' "$img_tmp/before" - | sort -u >"$img_tmp/upgraded"
    [ ! -s "$img_tmp/upgraded" ] || install -D -m 644 "$img_tmp/upgraded" /usr/share/imgctl/upgraded
}

# A plain base trusts nobody.
if [ -s "$img_ca" ] && [[ -o privileged || -f /opt/imgctl/part.sh ]]; then
    export CURL_CA_BUNDLE=$img_ca SSL_CERT_FILE=$img_ca NODE_EXTRA_CA_CERTS=$img_ca
fi

if [ -n "${img_told[PACKAGES]:-}" ]; then
    read -ra img_packages <<<"${img_told[PACKAGES]}"
    [ "${img_told[UPGRADE]:-}" != yes ] || upgrade_base
    [ -f "$HERE/install.sh" ] || last_call=1
    apt_install "${img_packages[@]}"
fi
