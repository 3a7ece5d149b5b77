# shellcheck shell=sh
# trust.sh COMMAND...: runs a step that trusts the authorities in ca.crt, which lies beside this file,
# and leaves no trace of them.
#
# The system's bundle has them for as long as the step runs, which serves under sudo too. Variables
# name a second bundle, for programs that bring their own, and since the step may replace the first.
img_here=${0%/*}
img_mark='# Lent by imgctl'
img_work=$(mktemp -d /dev/shm/imgctl.XXXXXX 2>/dev/null || mktemp -d /tmp/.imgctl.XXXXXX) || exit
chmod 755 "$img_work"
img_bundles='/etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem'
img_names='SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
    CONDA_SSL_VERIFY MAMBA_SSL_VERIFY CARGO_HTTP_CAINFO AWS_CA_BUNDLE'

# What the image trusts stays trusted. Where it trusts nobody, the step trusts what the building machine does.
{
    cat "$img_here/ca.crt"
    for img_file in $img_bundles; do cat "$img_file"; done
    for img_name in $img_names; do printenv "$img_name"; done | sort -u | while read -r img_file; do
        cat "$img_file" && echo
    done
    cat "$img_here/machine.crt"
} >"$img_work/ca.crt" 2>/dev/null
for img_name in $img_names; do export "$img_name=$img_work/ca.crt"; done
{ cat "${APT_CONFIG:-/dev/null}"; echo "Acquire::https::CaInfo \"$img_work/ca.crt\";"; } >"$img_work/apt.conf" 2>/dev/null
{ cat "${WGETRC:-$HOME/.wgetrc}"; printf '\nca_certificate = %s\n' "$img_work/ca.crt"; } >"$img_work/wgetrc" 2>/dev/null
export APT_CONFIG="$img_work/apt.conf" WGETRC="$img_work/wgetrc"

for img_file in $img_bundles; do
    [ -w "$img_file" ] || continue
    cp -p "$img_file" "$img_work/${img_file##*/}.before"
    [ -z "$(tail -c 1 "$img_file")" ] || echo >>"$img_file"
    { echo "$img_mark" && cat "$img_here/ca.crt" && printf '\n%s: end\n' "$img_mark"; } >>"$img_file"
    cksum <"$img_file" >"$img_work/${img_file##*/}.lent"
done

"$@"
img_status=$?

for img_file in $img_bundles; do
    img_saved=$img_work/${img_file##*/}
    grep -qsx "$img_mark" "$img_file" || continue
    if [ "$(cksum <"$img_file")" = "$(cat "$img_saved.lent")" ]; then
        cat "$img_saved.before" >"$img_file" && touch -r "$img_saved.before" "$img_file"
    else
        sed "/^$img_mark\$/,/^$img_mark: end\$/d" "$img_file" >"$img_saved.after" && cat "$img_saved.after" >"$img_file"
    fi
done
rm -rf "$img_work"
# The classic builder has no mounts, so there these files are copies.
[ -n "${IMGCTL_AGAIN:-}" ] || rm -rf "$img_here" 2>/dev/null
exit "$img_status"
