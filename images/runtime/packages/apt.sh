# shellcheck shell=bash
# apt, for install.sh. A pin's file is its path in a repository, and is looked for in each of the image's.

apt_options=(-o Acquire::Retries=3 -o APT::Sandbox::User=root)
[ ! -s "$AUTHORITIES" ] || apt_options+=(-o "Acquire::https::CaInfo=$AUTHORITIES")
[ ! -s "${NETRC:-}" ] || apt_options+=(-o "Dir::Etc::netrc=$NETRC")

real_apt() { command apt-get "${apt_options[@]}" "$@"; }

# shellcheck disable=SC2016 # apt expands this.
apt_repositories() { real_apt indextargets --no-release-info --format '$(REPO_URI)' | awk '!seen[$0]++'; }

# apt_download PINS FOLDER: as FOLDER/<SHA-256>.deb. Leaves the pins that it did not get in FOLDER/missing.
apt_download() {
    local repository name version hash file wanted
    mkdir -p "$2"
    cp "$1" "$2/missing"
    for repository in given $(apt_repositories); do
        wanted=()
        while read -r name version hash file; do
            take_given "$hash" "$2/$hash.deb" || wanted+=("$repository$file" "$2/$hash.deb" "")
        done <"$2/missing"
        if [ "$repository" != given ] && [ ${#wanted[@]} -gt 0 ]; then
            /usr/lib/apt/apt-helper -qq "${apt_options[@]}" download-file "${wanted[@]}" >>"$2/log" 2>&1 || true
        fi
        while read -r name version hash file; do
            ! has_hash "$hash" "$2/$hash.deb" || continue
            [ ! -s "$2/$hash.deb" ] || echo "${file##*/}" >>"$2/wrong"
            rm -f "$2/$hash.deb"
            printf '%s\t%s\t%s\t%s\n' "$name" "$version" "$hash" "$file"
        done <"$2/missing" >"$2/still"
        mv "$2/still" "$2/missing"
    done
}

# A distribution lists only its newest versions, so the earlier ones get a repository of their own.
apt_offer_earlier() {
    local folder=$SCRATCH/earlier-$1 deb
    awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call { print $2, $3, $4, $5 }' "$EARLIER" >"$SCRATCH/all"
    [ -s "$SCRATCH/all" ] || return 0
    cut -f1 "$SCRATCH/all" | xargs apt-cache madison 2>/dev/null | awk '{ print $1 "\t" $3 "\t" }' >"$SCRATCH/listed"
    grep -vFf "$SCRATCH/listed" "$SCRATCH/all" >"$SCRATCH/unlisted" || return 0
    apt_download "$SCRATCH/unlisted" "$folder"
    for deb in "$folder"/*.deb; do
        [ -f "$deb" ] || return 0
        dpkg-deb -f "$deb"
        printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "${deb##*/}" "$(stat -Lc %s "$deb")" "$(basename "$deb" .deb)"
    done >"$folder/Packages"
    echo "deb [trusted=yes] copy:$folder ./" >"/etc/apt/sources.list.d/imgctl-$1.list"
    real_apt -qq -o "Dir::Etc::SourceList=sources.list.d/imgctl-$1.list" -o Dir::Etc::SourceParts=- --no-list-cleanup update
}

# apt_solve CALL ARGUMENT...: apt does not go back to an older version by itself, so whatever needs a
# newer one of a held package is held too.
apt_solve() {
    local call=$1 log=$SCRATCH/apt.log holds=/etc/apt/preferences.d/00-imgctl
    apt_offer_earlier "$call"
    while true; do
        held_of "$call" | awk '{ print "Package: " $1 "\nPin: version " $2 "\nPin-Priority: 990\n" }' >"$holds"
        ! real_apt -q -y --print-uris -o Acquire::ForceHash=SHA256 "${@:2}" >"$log" 2>&1 || break
        change_holds "$call" 0 1 "$log" || loosen "$call" "$log" ||
            grep -E '^(E: |The following packages have| )' "$log" | conflict || return
    done
    rm "$holds"

    # A line is 'URL' NAME_VERSION_ARCH.deb SIZE SHA256:HASH. A file of the script's own is in no repository.
    apt_repositories | awk -v OFS='\t' '
        NR == FNR { repositories[$0]; next }
        /^\047/ {
            url = substr($1, 2, length($1) - 2); sub(/\/\/[^\/]*@/, "//", url); start = 0
            for (each in repositories) {
                sub(/\/\/[^\/]*@/, "//", each)
                if (index(url, each) == 1 && length(each) > start) start = length(each)
            }
            split($2, parts, "_"); gsub(/%3a/, ":", parts[2])
            if (start) print parts[1], parts[2], substr($4, 8), substr(url, start + 1)
        }' - "$log" | record "$call"
}

# apt_mark_dependencies ARGUMENT...: apt was given every file by name. What was not asked for is marked
# as it would have been, so that `autoremove` works. A request may be a pattern, or name what a package provides.
apt_mark_dependencies() {
    # shellcheck disable=SC2016 # dpkg-query expands these.
    cut -f1 "$SCRATCH/wanted" | xargs -r dpkg-query -W -f '${Package}, ${Provides}\n' | sed 's/ ([^)]*)//g' |
        REQUESTS="$*" awk -F', ' -v manual="$SCRATCH/manual" '
            BEGIN {
                while ((getline line <manual) > 0) { sub(/:.*/, "", line); asked[line] }
                for (count = split(ENVIRON["REQUESTS"], words, " "); count > 0; count--) {
                    word = words[count]; sub(/[=\/:].*/, "", word)
                    if (word ~ /[*^$]/) patterns[word]; else asked[word]
                }
            }
            {
                for (i = 1; i <= NF; i++) if ($i in asked && (i == 1 || $i != "")) next
                for (pattern in patterns) if ($1 ~ pattern) next
                print $1
            }' | xargs -r apt-mark auto >/dev/null
}

# apt_install_pins CALL ARGUMENT...: with no lists, apt has only these files to choose from.
apt_install_pins() {
    local folder=$SCRATCH/$1 hash argument before='' more=()
    ! may_stop || is_keeping || return 0
    pins_of "$1" >"$SCRATCH/wanted"
    apt_download "$SCRATCH/wanted" "$folder"
    if [ -s "$folder/missing" ]; then
        [ ! -s "$folder/wrong" ] || wrong_hash "$(head -n 1 "$folder/wrong")" || return
        grep '^E: Failed' "$folder/log" | tail -n 5 || true
        out_of_reach || return
    fi
    while read -r _ _ hash _; do
        keep "$hash" "$folder/$hash.deb"
        more+=("$folder/$hash.deb")
    done <"$SCRATCH/wanted"
    for argument in "${@:2}"; do
        [[ $argument != *.deb ]] || more+=("$argument")
        [ "$before" != -o ] || more+=(-o "$argument")
        before=$argument
    done
    ! may_stop || return 0
    apt-mark showmanual >"$SCRATCH/manual"
    real_apt -y --no-install-recommends --allow-downgrades --allow-change-held-packages \
        -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=- install ${more[@]+"${more[@]}"} || return
    apt_mark_dependencies "${@:2}"
}

apt-get() {
    local call
    case " $* " in
    *" update "*) is_locked || real_apt -o APT::Update::Error-Mode=any "$@" || out_of_reach ;;
    *" install "* | *" upgrade "* | *" dist-upgrade "* | *" full-upgrade "* | *" build-dep "*)
        call=$(next_call apt)
        is_locked || apt_solve "$call" "$@" || return
        if is_locked || is_solving; then apt_install_pins "$call" "$@"; else real_apt "$@"; fi
        ;;
    *) real_apt "$@" ;;
    esac
}

apt() { apt-get "$@"; }
