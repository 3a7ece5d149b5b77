# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# apt, for install.sh. A pin's file is its path in a repository, and is looked for in each of the image's.

apt_options=(-o Acquire::Retries=3 -o APT::Sandbox::User=root)
[ ! -s "$img_ca" ] || apt_options+=(-o "Acquire::https::CaInfo=$img_ca")
[ ! -s "$img_netrc" ] || apt_options+=(-o "Dir::Etc::netrc=$img_netrc")
# Where the lists are, if not in the system's own place; and an `update` that a lock has put off.
apt_lists=() apt_put_off=()

# privately PROGRAM ARGUMENT...: runs one of apt's with a cache and logs of its own, so that it leaves
# nothing, and without the hook by which Docker's bases empty the system's cache.
privately() {
    local own=$img_tmp/apt file name answers=()
    rm -rf "$own/parts"
    mkdir -p "$own"/{parts,archives/partial,lists/partial}
    for file in /etc/apt/apt.conf.d/*; do
        [ ! -f "$file" ] || sed '/rm -f \/var\/cache\/apt\/archives/d' "$file" >"$own/parts/${file##*/}"
    done
    { cat "${APT_CONFIG:-/dev/null}" 2>/dev/null || true; echo "Dir::Etc::Parts \"$own/parts\";"; } >"$own/config"
    # Packages read answers such as ACCEPT_EULA or TZ from the image's variables.
    for name in "${!img_image[@]}"; do
        [[ $name =~ ^(PATH|HOME|TMP.*|(BASH_)?ENV|SHELLOPTS|POSIXLY_CORRECT|(LD_|PYTHON|PERL|DPKG_|DEBIAN_|LC_|LANG).*)$ ]] ||
            answers+=("$name=${img_image[$name]}")
    done
    # imgctl reads in the history which packages came together, for their layers, and then removes it.
    local history=/var/log/apt/history.log
    [ -d "${history%/*}" ] || history=$own/history.log
    env ${answers[@]+"${answers[@]}"} APT_CONFIG="$own/config" "$1" "${apt_options[@]}" ${apt_lists[@]+"${apt_lists[@]}"} -o DPkg::Options::=--log=/dev/null \
        -o "Dir::Log=$own" -o "Dir::Log::History=$history" -o "Dir::Cache=$own" -o Dir::Cache::pkgcache=pkgcache.bin "${@:2}" -o "Dir::Cache::Archives=$own/archives"
}

real_apt() { privately apt-get "$@"; }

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
    local folder=$img_tmp/earlier-$1 deb names
    awk -F'\t' -v OFS='\t' -v call="$1" '$1 == call && $4 != "-" { print $2, $3, $4, $5 }' "$img_earlier" >"$img_tmp/all"
    [[ -s $img_tmp/all && -e $img_given/same-sources ]] || return 0
    mapfile -t names < <(cut -f1 "$img_tmp/all")
    privately apt-cache madison "${names[@]}" 2>/dev/null | awk '{ print $1 "\t" $3 "\t" }' >"$img_tmp/listed"
    grep -vFf "$img_tmp/listed" "$img_tmp/all" >"$img_tmp/unlisted" || return 0
    apt_download "$img_tmp/unlisted" "$folder"
    for deb in "$folder"/*.deb; do
        [ -f "$deb" ] || return 0
        dpkg-deb -f "$deb"
        printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "${deb##*/}" "$(stat -Lc %s "$deb")" "$(basename "$deb" .deb)"
    done >"$folder/Packages"
    echo "deb [trusted=yes] copy:$folder ./" >"/etc/apt/sources.list.d/imgctl-$1.list"
    real_apt -qq -o "Dir::Etc::SourceList=sources.list.d/imgctl-$1.list" -o Dir::Etc::SourceParts=- --no-list-cleanup update
}

# apt_settle_aims CALL: apt lists the newest first.
apt_settle_aims() {
    local name sign floor version chosen
    while read -r name sign floor; do
        chosen=
        for version in $(privately apt-cache madison "$name" 2>/dev/null | awk '/Packages$/ { print $3 }'); do
            dpkg --compare-versions "$version" "$(relation_of "$sign" | sed 's/^>$/>>/')" "$floor" || continue
            if [ -z "$chosen" ] || wants_oldest "$sign"; then chosen=$version; fi
        done
        settle_aim "$1" "$name" "$chosen"
    done <<<"$(aims_of "$1")"
}

# apt_solve CALL ARGUMENT...: apt does not go back to an older version by itself, so whatever needs a
# newer one of a held package is held too.
apt_solve() {
    local call=$1 log=$img_tmp/apt.log holds=/etc/apt/preferences.d/00-imgctl
    apt_offer_earlier "$call"
    [ -z "$(aims_of "$call")" ] || apt_settle_aims "$call"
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

# apt_mark_dependencies REQUEST...: apt was given every file by name. What was not asked for is marked
# as it would have been, so that `autoremove` works. A request may be a pattern, or name what a package provides.
apt_mark_dependencies() {
    local names
    # shellcheck disable=SC2016 # dpkg-query expands these.
    cut -f1 "$img_tmp/wanted" | xargs -r dpkg-query -W -f '${Package}, ${Provides}\n' | sed 's/ ([^)]*)//g' |
        REQUESTS="$*" awk -F', ' -v manual="$img_tmp/manual" '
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
            }' >"$img_tmp/automatic"
    mapfile -t names <"$img_tmp/automatic"
    [ ${#names[@]} = 0 ] || privately apt-mark auto "${names[@]}" >/dev/null
}

# apt_read_call ARGUMENT...: sets apt_verb, apt_requests, the apt_flags that still matter once the files
# are chosen, and apt_aim, which is install, download or pretend.
apt_read_call() {
    apt_verb='' apt_requests=() apt_flags=() apt_aim=install
    while [ $# -gt 0 ]; do
        case $1 in
        -o | --option | -c | --config-file) apt_flags+=("$1" "$2") && shift ;;
        -t | --target-release | --default-release | -a | --host-architecture | -P | --build-profiles) shift ;;
        -t?* | --target-release=* | --default-release=* | --host-architecture=* | --build-profiles=*) ;;
        --only-upgrade | --no-upgrade | --with-new-pkgs | --arch-only | --indep-only) ;;
        -*) apt_flags+=("$1") ;;
        *) if [ -z "$apt_verb" ]; then apt_verb=$1; else apt_requests+=("$1"); fi ;;
        esac
        [[ ! ${1,,} =~ ^(-[dfmquvy]*d[dfmquvy]*|--download-only|(-o)?apt::get::download-only=(1|true|yes|on))$ ]] || apt_aim=download
        [[ ! $1 =~ ^(-[dfmquVy]*s[dfmquVy]*|--(simulate|just-print|dry-run|recon|no-act|print-uris))$ ]] || apt_aim=pretend
        shift
    done
    [ "$apt_verb" != reinstall ] || apt_flags+=(--reinstall)
}

# apt_store_pins FOLDER: puts the files where --download-only would have, under the names that apt gives them.
apt_store_pins() {
    local name version hash flag before='' options=() archives
    for flag in ${apt_flags[@]+"${apt_flags[@]}"}; do
        [[ ! $before =~ ^(-o|--option|-c|--config-file)$ ]] || options+=("$before" "$flag")
        [[ ! $flag =~ ^(-o.|--option=) ]] || options+=("$flag")
        before=$flag
    done
    eval "$(apt-config ${options[@]+"${options[@]}"} shell archives Dir::Cache::Archives/d)"
    mkdir -p "$archives"
    while read -r name version hash _; do
        install -m 644 "$1/$hash.deb" "$archives/${name}_${version//:/%3a}_$(dpkg-deb -f "$1/$hash.deb" Architecture).deb"
    done <"$img_tmp/wanted"
}

# apt_install_pins CALL: with no lists, apt has only these files to choose from.
apt_install_pins() {
    local folder=$img_tmp/$1 hash request more=()
    ! may_stop || is_keeping || return 0
    pins_of "$1" >"$img_tmp/wanted"
    apt_download "$img_tmp/wanted" "$folder"
    if [ -s "$folder/missing" ]; then
        [ ! -s "$folder/wrong" ] || wrong_hash "$(head -n 1 "$folder/wrong")" || return
        grep '^E: Failed' "$folder/log" | tail -n 5 || true
        out_of_reach || return
    fi
    while read -r _ _ hash _; do
        keep "$hash" "$folder/$hash.deb"
        more+=("$folder/$hash.deb")
    done <"$img_tmp/wanted"
    ! may_stop || return 0
    if [ "$apt_aim" = download ]; then
        apt_store_pins "$folder"
        return
    fi
    # A file of the script's own is installed too, and a name with a - after it is removed.
    for request in ${apt_requests[@]+"${apt_requests[@]}"}; do
        if [[ $request == *.deb ]] || { [[ $request == *- ]] && dpkg -s "${request%-}" &>/dev/null; }; then more+=("$request"); fi
    done
    privately apt-mark showmanual >"$img_tmp/manual"
    real_apt -y --no-install-recommends --allow-downgrades --allow-change-held-packages ${apt_flags[@]+"${apt_flags[@]}"} \
        -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=- install ${more[@]+"${more[@]}"} || return
    apt_mark_dependencies ${apt_requests[@]+"${apt_requests[@]}"}
}

# apt_get_pinned ARGUMENT...: those of a call that apt_read_call has read.
apt_get_pinned() {
    local call
    call=$(next_call apt)
    is_locked || apt_solve "$call" "$@" || return
    apt_install_pins "$call"
}

# apt_update ARGUMENT...
apt_update() {
    gather_authorities
    ! real_apt "$@" 2>&1 | tee "$img_tmp/apt.log" || return 0
    ! grep -q NO_PUBKEY "$img_tmp/apt.log" ||
        die "The base image lacks the key that one of its apt repositories is now signed with." \
            "NVIDIA changed its key in April 2022: use a newer base ('imgctl lock --update')."
    out_of_reach
}

# apt_install_newest ARGUMENT...: what apt misses after an incomplete update is no fault of the request's.
apt_install_newest() {
    local log=$img_tmp/install.log
    forget_verdict
    ! real_apt "$@" 2>&1 | tee "$log" || return 0
    if grep -q '^E: Sub-process' "$log"; then
        return 1
    elif grep -qE '^[EW]: Failed to fetch' "$log" "$img_tmp/apt.log"; then
        out_of_reach
    elif grep -qE "^E: .*(Unable to (locate|correct|satisfy)|no installation candidate|was not found|Unmet dep|Broken|were downgraded|Held)" "$log"; then
        grep -E '^(E: |The following packages have| )' "$log" | conflict
    else
        return 1
    fi
}

apt_own_lists=(-o "Dir::State::Lists=$img_tmp/apt/lists")

apt_update_own_lists() {
    local strict=()
    # A component can do without a repository that is down. What is locked, or the user's, may be in it.
    if is_solving || [ "$img_component" = entry-apt ]; then strict=(-o APT::Update::Error-Mode=any); fi
    is_locked || apt_update ${strict[@]+"${strict[@]}"} update
}

# shellcheck disable=SC2034 # install.sh reads it.
system_installer=apt

# list_system: a line of name, version, maker and whether it is held, for each package.
# shellcheck disable=SC2016 # dpkg-query expands these.
list_system() { dpkg-query -W -f '${Package}\t${Version}\t${Maintainer}\t${Status}\n' | sed -n 's/ ok installed$//p'; }

# upgrade_system CALL: settings that the base has changed stay. Ubuntu would give some updates only to some machines.
upgrade_system() {
    local apt_lists=("${apt_own_lists[@]}") left=/etc/apt/preferences.d/00-imgctl-left request=(upgrade --with-new-pkgs)
    apt_update_own_lists || return
    apt_is_updated=1
    apt_read_call --no-install-recommends -o Dpkg::Options::=--force-confold -o APT::Get::Always-Include-Phased-Updates=true upgrade
    awk -F'\t' -v names="$img_nvidias" '$1 ~ names || $3 ~ /@nvidia\.com/ || $4 == "hold"' "$img_tmp/before" >"$img_tmp/left"
    awk '{ print "Package: " $1 "\nPin: version " $2 "\nPin-Priority: 1001\n" }' "$img_tmp/left" >"$left"
    [ ! -e "$img_given/only-listed" ] ||
        mapfile -t request < <(printf '%s\n' install --only-upgrade && names_to_upgrade "$1" "$img_tmp/before" "$img_tmp/left")
    if is_solving; then
        apt_solve "$1" "${apt_flags[@]}" "${request[@]}" || return
    elif ! is_locked; then
        apt_install_newest -y "${apt_flags[@]}" "${request[@]}" || return
    fi
    rm "$left"
    [ -z "$(pins_of "$1")" ] || apt_install_pins "$1"
}

apt_install() {
    local apt_lists=("${apt_own_lists[@]}")
    [ -n "${apt_is_updated:-}" ] || apt_update_own_lists || return
    apt_is_updated=
    set -- install -y --no-install-recommends "$@"
    apt_read_call "$@"
    if is_pinning; then apt_get_pinned "$@"; else apt_install_newest "$@"; fi
}

# apt_as_written PROGRAM ARGUMENT...
apt_as_written() {
    local login=()
    [ ! -s "$img_netrc" ] || login=(-o "Dir::Etc::netrc=$img_netrc")
    command "$1" ${login[@]+"${login[@]}"} "${@:2}"
}

# apt_with_lists PROGRAM ARGUMENT...: for a call that a lock does not answer.
apt_with_lists() {
    [ ${#apt_put_off[@]} = 0 ] || apt_update "${apt_put_off[@]}" >&2 || return
    apt_put_off=()
    apt_as_written "$@"
}

# through_apt PROGRAM ARGUMENT...: a script's own call.
through_apt() {
    if ! is_pinning; then
        apt_as_written "$@"
        return
    fi
    apt_read_call "${@:2}"
    case $apt_aim:$apt_verb in
    *:update) if is_locked; then apt_put_off=("${@:2}"); else apt_update -o APT::Update::Error-Mode=any "${@:2}"; fi ;;
    *:remove | *:purge | *:autoremove | *:autopurge | *:clean | *:autoclean | *:distclean | *:check) apt_as_written "$@" ;;
    pretend:*) apt_with_lists "$@" ;;
    *:install | *:reinstall | *:*upgrade | *:build-dep | *:satisfy) apt_get_pinned "${@:2}" ;;
    *) apt_with_lists "$@" ;;
    esac
}

apt-get() { through_apt apt-get "$@"; }
apt() { through_apt apt "$@"; }
apt-cache() { apt_with_lists apt-cache "$@"; }
