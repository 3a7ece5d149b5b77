# shellcheck shell=bash
# What the three installers share: the pins, the holds, and the failures that imgctl tells apart.

is_locked() { [ -e "$GIVEN/pins.tsv" ]; }
is_solving() { [ -e "$GIVEN/solve" ]; }
is_keeping() { [ -e "$GIVEN/keep" ]; }

# A run that only solves or keeps is thrown away, so its last call need install nothing.
last_call=
may_stop() { [ -n "$last_call" ] && { is_solving || is_keeping; }; }

PINS=$SCRATCH/pins.tsv
if is_solving || is_keeping; then
    mkdir -p /solved/files
    PINS=/solved/pins.tsv
fi
EARLIER=$SCRATCH/earlier.tsv
cat "$GIVEN/pins.tsv" >"$PINS" 2>/dev/null || true
cat "$GIVEN/earlier.tsv" >"$EARLIER" 2>/dev/null || true

AUTHORITIES=$SCRATCH/ca.crt
cat "$GIVEN/ca.crt" /etc/ssl/certs/ca-certificates.crt >"$AUTHORITIES" 2>/dev/null || true

# next_call KIND: names this call. The count is in a file, since a call may be in a subshell.
next_call() {
    echo "$1" >>"$SCRATCH/calls"
    echo "$1-$(grep -cx "$1" "$SCRATCH/calls")" | sed 's/-1$//'
}

# record CALL: notes the lines of name, version, SHA-256 and file on standard input.
record() {
    awk -F'\t' -v OFS='\t' -v call="$1" '{ print call, $1, $2, $3, $4 }' | sort -u >"$SCRATCH/recorded"
    is_locked || cat "$SCRATCH/recorded" >>"$PINS"
}

# Both print those four columns, for one call.
pins_of() { awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call { print $2, $3, $4, $5 }' "$PINS"; }
held_of() { awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call && $6 == 1 { print $2, $3, $4, $5 }' "$EARLIER"; }

# change_holds CALL FROM TO [LOG]: of the packages that LOG names, or of all. Fails if none changed.
change_holds() {
    awk -F'\t' -v OFS='\t' -v call="$1" -v from="$2" -v to="$3" -v file="${4:-}" '
        BEGIN {
            while (file != "" && (getline line <file) > 0)
                for (count = split(tolower(line), words, /[^a-z0-9+._-]+/); count > 0; count--) named[words[count]]
        }
        $1 == call && $6 == from && (file == "" || tolower($2) in named) { $6 = to; changed = 1 }
        { print }
        END { exit !changed }' "$EARLIER" >"$EARLIER.new" && mv "$EARLIER.new" "$EARLIER"
}

# loosen CALL LOG: lets go of the holds that a solver complains of, or else of all.
loosen() { change_holds "$1" 1 released "$2" || change_holds "$1" 1 released; }

# take_given SHA256 FILE
take_given() { [ -f "$GIVEN/files/$1" ] && cp "$GIVEN/files/$1" "$2"; }

# has_hash SHA256 FILE
has_hash() { [ -f "$2" ] && [ "$(sha256sum <"$2")" = "$1  -" ]; }

# keep SHA256 FILE
keep() { ! is_keeping || [ -f "$GIVEN/files/$1" ] || cp "$2" "/solved/files/$1"; }

# Each of these prints why, and fails. lib/engine/fault.h knows the fixed lines of the first two.
conflict() {
    echo "The installer explains:"
    grep -v '^\s*$' | sed -n 1,14p
    echo "These packages cannot be installed as they are asked for."
    return 1
}

out_of_reach() {
    ! is_locked || echo "If a locked file is gone, run 'imgctl update', and set \`mirror:\` to keep copies."
    echo "A package server cannot be reached, refuses the login, or lacks a file."
    return 1
}

wrong_hash() {
    echo "$1 does not have the SHA-256 that was locked, so it is not installed."
    return 1
}
