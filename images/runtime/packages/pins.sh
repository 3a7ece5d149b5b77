# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# What the installers share: the pins, the holds, and the failures that imgctl tells apart.

is_locked() { [ -e "$img_given/pins.tsv" ]; }
is_solving() { [ -e "$img_given/solve" ]; }
is_keeping() { [ -e "$img_given/keep" ]; }
is_pinning() { is_locked || is_solving; }

# A run that only solves or keeps is thrown away, so its last call need install nothing.
last_call=
may_stop() { [ -n "$last_call" ] && { is_solving || is_keeping; }; }

img_pins=$img_tmp/pins.tsv
if is_solving || is_keeping; then
    mkdir -p /solved/files
    img_pins=/solved/pins.tsv
fi
img_earlier=$img_tmp/earlier.tsv
cat "$img_given/pins.tsv" >"$img_pins" 2>/dev/null || true
cat "$img_given/earlier.tsv" >"$img_earlier" 2>/dev/null || true

img_ca=$img_tmp/ca.crt
# A script may add to the system's authorities as it goes.
gather_authorities() {
    cat "$img_given/ca.crt" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >"$img_ca" 2>/dev/null || true
}
gather_authorities

# next_call KIND: names this call. The count is in a file, since a call may be in a subshell.
next_call() {
    forget_verdict
    gather_authorities
    echo "$1" >>"$img_tmp/calls"
    echo "$1-$(grep -cx "$1" "$img_tmp/calls")" | sed 's/-1$//'
}

# record CALL: notes the lines of name, version, SHA-256 and file on standard input.
record() {
    awk -F'\t' -v OFS='\t' -v call="$1" '{ print call, $1, $2, $3, $4 }' | sort -u >"$img_tmp/recorded"
    is_locked || cat "$img_tmp/recorded" >>"$img_pins"
}

# pins_of CALL: a line of name, version, SHA-256 and file for each package of that call.
pins_of() { awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call { print $2, $3, $4, $5 }' "$img_pins"; }

# held_of CALL: such a line for each package of the earlier choice that should stay.
held_of() { awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call && ($6 == 1 || $6 == "firm") { print $2, $3, $4, $5 }' "$img_earlier"; }

# aims_of CALL: a line of name, sign and version for each of its aims.
aims_of() { awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call && NF == 7 { print $2, $6, $7 }' "$img_earlier"; }

# relation_of SIGN: of an aim, as a comparison.
relation_of() { sed 's/least/>=/; s/next/>/' <<<"$1"; }

# wants_oldest SIGN
wants_oldest() { [[ $1 == least || $1 == next ]]; }

# edit_earlier ARGUMENT...: those of awk.
edit_earlier() { awk -F'\t' -v OFS='\t' "$@" "$img_earlier" >"$img_earlier.new" && mv "$img_earlier.new" "$img_earlier"; }

# settle_aim CALL NAME [VERSION]: it must have that version. With none it should stay as it was.
# shellcheck disable=SC2016 # awk expands these.
settle_aim() {
    edit_earlier -v call="$1" -v name="$2" -v version="${3:-}" '
        $1 != call || $2 != name { print; next }
        version == "" { print $1, $2, $3, $4, $5, 1; next }
        { print $1, $2, version, "-", "-", "firm" }'
}

# settle_base CALL INSTALLED: what the call lists with no file gets the version that is installed, or is left out.
# shellcheck disable=SC2016 # awk expands these.
settle_base() {
    edit_earlier -v call="$1" '
        NR == FNR { installed[$1] = $2; next }
        $1 == call && $4 == "-" { if (!($2 in installed)) next; $3 = installed[$2] }
        { print }' "$2"
}

# names_to_upgrade CALL INSTALLED LEFT: those in the earlier choice that are not to stay as the base has them, nor in LEFT.
names_to_upgrade() {
    awk -F'\t' -v call="$1" '
        FILENAME == ARGV[1] { installed[$1]; next }
        FILENAME == ARGV[2] { delete installed[$1]; next }
        $1 == call && $2 in installed && !($4 == "-" && $6 == 1) { print $2 }' "$2" "$3" "$img_earlier" | sort -u
}

# note_replaced CALL INSTALLED: gives each pin of the call a sixth column, with the version that the base has.
note_replaced() {
    awk -F'\t' -v OFS='\t' -v call="$1" 'NR == FNR { installed[$1] = $2; next } $1 == call && $2 in installed { $6 = installed[$2] } { print }' \
        "$2" "$img_pins" >"$img_tmp/replaced"
    cat "$img_tmp/replaced" >"$img_pins"
}

# NVIDIA's packages belong to the release that the image is named for. They are known by their maker, or else by these names.
# shellcheck disable=SC2034 # apt.sh and dnf.sh read it.
img_nvidias='^(cuda-|libcudnn|libnccl|libnvinfer|nsight-|nvidia-)'

has_cooldown() { [ -e "$img_given/cooldown" ]; }
has_bans() { [ -s "$img_given/not-malicious.txt" ]; }

# rule_out FILE: adds to FILE the constraints on standard input, each followed by a tab and its package in words.
# Fails if none is new.
rule_out() {
    touch "$1"
    awk -F'\t' -v words="$img_tmp/too-young" 'FILENAME != "-" { known[$0]; next } !($1 in known) { known[$1]; print $1; print $2 >>words }' "$1" - >"$1.new"
    [ -s "$1.new" ] && cat "$1.new" >>"$1"
}

# mirrored_of CALL: those of the held pins that may stay, from the mirror, if their server has dropped them.
mirrored_of() {
    local pin hash
    [ -e "$img_given/same-sources" ] || return 0
    while read -r pin; do
        read -r _ _ hash _ <<<"$pin"
        [ ! -f "$img_given/files/$hash" ] || echo "$pin"
    done < <(held_of "$1")
}

# named_in LOG: those of the pins on standard input whose package is a word of LOG.
named_in() {
    tr -cs 'A-Za-z0-9+._-' '\n' <"$1" >"$img_tmp/words"
    awk 'NR == FNR { named[tolower($0)]; next } tolower($1) in named' "$img_tmp/words" -
}

# change_holds CALL FROM TO [LOG]: of the packages that LOG names, or of all. Fails if none changed.
change_holds() {
    # shellcheck disable=SC2016 # awk expands these.
    edit_earlier -v call="$1" -v from="$2" -v to="$3" -v file="${4:-}" '
        BEGIN {
            while (file != "" && (getline line <file) > 0)
                for (count = split(tolower(line), words, /[^a-z0-9+._-]+/); count > 0; count--) named[words[count]]
        }
        $1 == call && $6 == from && (file == "" || tolower($2) in named) { $6 = to; changed = 1 }
        { print }
        END { exit !changed }'
}

# loosen CALL LOG: lets go of the holds that a solver complains of, or else of all.
loosen() { change_holds "$1" 1 released "$2" || change_holds "$1" 1 released; }

# take_given SHA256 FILE
take_given() { [ -f "$img_given/files/$1" ] && cp "$img_given/files/$1" "$2"; }

# has_hash SHA256 FILE
has_hash() { [ -f "$2" ] && [ "$(sha256sum <"$2")" = "$1  -" ]; }

# keep SHA256 FILE
keep() { ! is_keeping || [ -f "$img_given/files/$1" ] || cp "$2" "/solved/files/$1"; }

# A script may go on after a call has failed, so whose fault that was counts only if the step ends with
# it. The verdict is a status for the step, which lib/engine/buildlog.c knows, and a line to print.
forget_verdict() { rm -f "$img_tmp/verdict"; }

# name_ruled_out FILE REASON
name_ruled_out() {
    [ ! -s "$img_tmp/$1" ] || echo "These are $2, and were ruled out: $(sed -n 1,12p "$img_tmp/$1" | paste -sd, | sed 's/,/, /g')."
}

# conflict: fails, with the installer's explanation from standard input. imgctl shows nothing before that.
conflict() {
    echo @imgctl:explanation
    grep -v '^\s*$' | sed -n 1,14p
    name_ruled_out too-young "younger than the \`cooldown\`"
    name_ruled_out malicious "listed as malicious"
    echo "$img_conflict These packages cannot be installed as they are asked for." >"$img_tmp/verdict"
    return 1
}

out_of_reach() {
    ! is_locked || echo "If a locked file is gone, run 'imgctl update', and set \`mirror:\` to keep copies."
    echo "$img_out_of_reach A package server cannot be reached, refuses the login, or lacks a file." >"$img_tmp/verdict"
    return 1
}

wrong_hash() {
    echo "$1 does not have the SHA-256 that was locked, so it is not installed."
    return 1
}
