# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# dnf, for install.sh, where it takes the place of apt.sh. A pin is looked for in each of the image's
# repositories by its name, epoch, version and architecture. Its file is the name that rpmbuild gives
# such a package, whatever a repository calls it.

# Most -devel packages are in a repository that is there but switched off, under one of these names.
dnf_options=(-y --setopt=install_weak_deps=False --setopt=tsflags=nodocs "--setopt=cachedir=$img_tmp/dnf" "--setopt=logdir=$img_tmp/dnf")
for img_repository in powertools crb; do
    ! grep -qsx "\[$img_repository\]" /etc/yum.repos.d/*.repo || dnf_options+=("--enablerepo=$img_repository")
done

dnf_verb=install

real_dnf() {
    local -x HOME=$img_tmp LC_ALL=C.UTF-8
    local options=("${dnf_options[@]}")
    [ ! -s "$img_ca" ] || options+=("--setopt=sslcacert=$img_ca")
    [ ! -s "$img_netrc" ] || ln -sf "$img_netrc" "$HOME/.netrc"
    # A component can do without a repository that is down. What is locked, or the user's, may be in it.
    if is_pinning || [ "$img_component" = entry-dnf ]; then options+=(--setopt='*.skip_if_unavailable=False'); fi
    command dnf "${options[@]}" "$@"
}

dnf_found_conflict() { grep -qE 'No match for argument|Unable to find a match|filtered out|Problem( [0-9]+)?: ' "$1"; }

dnf_could_not_ask() {
    tail -n 10 "$1"
    if grep -qE 'GPG check FAILED|Transaction (test error|failed)' "$1"; then return 1; else out_of_reach; fi
}

dnf_conflict() { sed -n '/^No match\|^All matches\|^Error/,$p' "$1" | conflict; }

# dnf_spec NAME VERSION FILE: what dnf knows a pin by. An epoch of 0 is the same as none.
dnf_spec() {
    local version=${2#0:} rest
    rest=${3#"$1-${version#*:}"}
    if [[ $rest =~ ^(\.[a-z0-9_]+)\.rpm$ ]]; then echo "$1-$version${BASH_REMATCH[1]}"; else echo "$1-$version"; fi
}

# dnf_settle_aims CALL
dnf_settle_aims() {
    local name sign floor
    while read -r name sign floor; do
        real_dnf -q repoquery --whatprovides "$name $(relation_of "$sign") $floor" --qf '%{name} %{epoch}:%{version}-%{release}' \
            </dev/null >"$img_tmp/listed" 2>"$img_tmp/dnf.log" || dnf_could_not_ask "$img_tmp/dnf.log" || return
        settle_aim "$1" "$name" "$(awk -v name="$name" '$1 == name { print $2 }' "$img_tmp/listed" | sort -V | sed -n "$(wants_oldest "$sign" && echo 1 || echo '$')p")"
    done <<<"$(aims_of "$1")"
}

# dnf_hide_young: writes the options that hide what was built within the cooldown. Advisories name
# packages or their sources, with or without an epoch.
dnf_hide_young() {
    : >"$img_tmp/young"
    has_cooldown || return 0
    TZ=UTC real_dnf -q repoquery --qf '%{name} %{version}-%{release} %{source_name} %{buildtime}' >"$img_tmp/listed" 2>"$img_tmp/dnf.log" ||
        dnf_could_not_ask "$img_tmp/dnf.log" || return
    awk -v limit="$(date -u -d "@$(cat "$img_given/cooldown")" '+%F %R')" '
        FILENAME == ARGV[1] { sub(/.*:/, "", $3); if ($1 == "dnf") spared[$2, $3]; next }
        $4 " " $5 <= limit || ($1, $2) in spared || ($3, $2) in spared || ($1, "*") in spared { next }
        { print "--exclude=" $1 "-" $2 "\t" $1 " " $2 }' "$img_given/spared.tsv" "$img_tmp/listed" | rule_out "$img_tmp/young" || true
}

# dnf_hold CALL: writes the options that hide every other version of each held package. One that no
# repository lists any more is given as the mirror's file, once dnf_offer has found it to be needed.
dnf_hold() {
    local name version hash
    : >"$img_tmp/dropped"
    mirrored_of "$1" >"$img_tmp/mirrored"
    held_of "$1" >"$img_tmp/held"
    : >"$img_tmp/holds"
    [ -s "$img_tmp/held" ] || return 0
    real_dnf -q repoquery --qf '%{name} %{epoch}:%{version}-%{release}' >"$img_tmp/listed" 2>"$img_tmp/dnf.log" ||
        dnf_could_not_ask "$img_tmp/dnf.log" || return
    while read -r name version hash _; do
        [[ $version == *:* ]] || version=0:$version
        if [ "$hash" = - ] || grep -qxF "$name $version" "$img_tmp/listed"; then
            awk -v name="$name" -v held="$version" '$1 == name && $2 "" != held "" { print "--exclude=" $1 "-" $2 }' "$img_tmp/listed"
        elif [ -f "$img_tmp/offered-$1/$hash.rpm" ]; then
            printf '%s\n' "$img_tmp/offered-$1/$hash.rpm"
        else
            grep -F "$hash" "$img_tmp/mirrored" >>"$img_tmp/dropped" || true
        fi
    done <"$img_tmp/held" >"$img_tmp/holds"
}

# dnf_offer CALL: takes the pins on standard input from the mirror. Fails if there are none. dnf installs
# every file that it is given, so a package that nothing asks for any more must not be among them.
dnf_offer() {
    local hash status=1
    mkdir -p "$img_tmp/offered-$1"
    while read -r _ _ hash _; do take_given "$hash" "$img_tmp/offered-$1/$hash.rpm" && status=0; done
    return $status
}

# dnf_missed LOG: the pins of the dropped packages that provide something which dnf did not find.
dnf_missed() {
    local pin hash
    sed -nE 's/^No match for argument: //p; s/.*nothing provides (.*) needed by.*/\1/p' "$1" >"$img_tmp/missed"
    while read -r pin; do
        read -r _ _ hash _ <<<"$pin"
        rpm -qp --nosignature --qf '[%{PROVIDENAME}\n][%{FILENAMES}\n]' "$img_given/files/$hash" >"$img_tmp/provided"
        ! grep -qwFf "$img_tmp/provided" "$img_tmp/missed" || echo "$pin"
    done <"$img_tmp/dropped"
}

# dnf_file_by_hash FOLDER: renames each package there to <SHA-256>.rpm.
dnf_file_by_hash() {
    local rpm
    for rpm in "$1"/*.rpm; do
        [[ ! -f $rpm || ${rpm##*/} =~ ^[0-9a-f]{64}\.rpm$ ]] || mv "$rpm" "$1/$(sha256sum <"$rpm" | cut -d' ' -f1).rpm"
    done
}

# dnf does not upgrade a package whose installed version is hidden, so this drops such options.
dnf_spare_installed() {
    if [ "$dnf_verb" = install ]; then cat && return; fi
    awk 'NR == FNR { sub(/.*:/, "", $2); installed["--exclude=" $1 "-" $2]; next }
        { bare = $0; sub(/-[0-9]+:/, "-", bare) }
        !(bare in installed)' "$img_tmp/before" -
}

# dnf_solve CALL FOLDER ARGUMENT...: downloads the solution, and so checks its signatures.
dnf_solve() {
    local call=$1 folder=$2 log=$img_tmp/dnf.log holds rpm
    [ -z "$(aims_of "$call")" ] || dnf_settle_aims "$call" || return
    dnf_hide_young || return
    while true; do
        dnf_hold "$call" || return
        mapfile -t holds < <(cat "$img_tmp/holds" "$img_tmp/young" | dnf_spare_installed)
        if real_dnf "$dnf_verb" --downloadonly --destdir="$folder" ${holds[@]+"${holds[@]}"} "${@:3}" >"$log" 2>&1; then
            named_in "$log" <"$img_tmp/dropped" | dnf_offer "$call" || break
            rm -f "$folder"/*.rpm
            continue
        fi
        dnf_found_conflict "$log" || dnf_could_not_ask "$log" || return
        ! dnf_missed "$log" | dnf_offer "$call" || continue
        loosen "$call" "$log" || dnf_conflict "$log" || return
    done
    for rpm in ${holds[@]+"${holds[@]}"}; do [[ $rpm != *.rpm ]] || cp "$rpm" "$folder"; done
    dnf_file_by_hash "$folder"
    for rpm in "$folder"/*.rpm; do
        [ -f "$rpm" ] || continue
        rpm -qp --nosignature --qf "%{NAME}\t%{EVR}\t$(basename "$rpm" .rpm)\t%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}.rpm\n" "$rpm"
    done | sed 's/\t0:/\t/' | record "$call"
}

# dnf_download_pins CALL FOLDER ARGUMENT...: as FOLDER/<SHA-256>.rpm. The arguments may name repositories.
dnf_download_pins() {
    local folder=$2 log=$img_tmp/dnf.log name version hash file had=() missing=()
    while read -r name version hash file; do
        if [ -f "$folder/$hash.rpm" ] || take_given "$hash" "$folder/$hash.rpm"; then
            had+=("$folder/$hash.rpm")
        else
            missing+=("$(dnf_spec "$name" "$version" "$file")")
        fi
    done < <(pins_of "$1")
    for file in "${@:3}"; do [[ ! $file =~ ^--(enablerepo|repofrompath|releasever|setopt)= ]] || had+=("$file"); done
    if [ ${#missing[@]} -gt 0 ]; then
        real_dnf install --downloadonly --destdir="$folder" --setopt='*.module_hotfixes=True' "${missing[@]}" ${had[@]+"${had[@]}"} >"$log" 2>&1 ||
            dnf_could_not_ask "$log" || return
        dnf_file_by_hash "$folder"
    fi
    while read -r _ _ hash file; do
        has_hash "$hash" "$folder/$hash.rpm" || wrong_hash "$file" || return
        keep "$hash" "$folder/$hash.rpm"
    done < <(pins_of "$1")
}

# dnf_get_pinned CALL ARGUMENT...: installs with rpm, since dnf takes no file of a module without its repository.
dnf_get_pinned() {
    local call=$1 folder=$img_tmp/$1 argument hash file files=() rest=() only_download='' place=''
    for argument in "${@:2}"; do
        case $argument in
        --downloadonly) only_download=1 ;;
        --destdir=* | --downloaddir=*) place=${argument#*=} ;;
        *) rest+=("$argument") ;;
        esac
    done
    mkdir -p "$folder" ${place:+"$place"}
    is_locked || dnf_solve "$call" "$folder" "${rest[@]}" || return
    ! may_stop || is_keeping || return 0
    dnf_download_pins "$call" "$folder" "${rest[@]}" || return
    while read -r _ _ hash file; do
        files+=("$folder/$hash.rpm")
        [ -z "$place" ] || cp "$folder/$hash.rpm" "$place/$file"
    done < <(pins_of "$call")
    may_stop || [[ -n $only_download || ${#files[@]} = 0 ]] ||
        rpm -Uv --nosignature --excludedocs --oldpackage --replacepkgs "${files[@]}"
}

# dnf_carry_out CALL ARGUMENT...
dnf_carry_out() {
    local log=$img_tmp/dnf.log
    if is_pinning; then
        dnf_get_pinned "$@"
    elif ! real_dnf "$dnf_verb" "${@:2}" 2>&1 | tee "$log"; then
        if dnf_found_conflict "$log"; then dnf_conflict "$log"; else dnf_could_not_ask "$log" >/dev/null; fi
    fi
}

dnf_get() { dnf_carry_out "$(next_call dnf)" "$@"; }

# shellcheck disable=SC2034 # install.sh reads it.
system_installer=dnf

# list_system: a line of name, version and maker for each package.
list_system() { rpm -qa --qf '%{NAME}\t%{EVR}\t%{VENDOR}\n' | sed '/^gpg-pubkey\t/d; s/\t0:/\t/'; }

# upgrade_system CALL: `filesystem` has only folders, some of which a container cannot change.
upgrade_system() {
    local dnf_verb=upgrade options names=()
    awk -F'\t' -v names="$img_nvidias" '$1 ~ names || toupper($3) ~ /NVIDIA/ || $1 == "filesystem"' "$img_tmp/before" >"$img_tmp/left"
    mapfile -t options < <(echo --setopt=best=False && sed 's/^/--exclude=/; s/\t.*//' "$img_tmp/left")
    if [ -e "$img_given/only-listed" ]; then
        mapfile -t names < <(names_to_upgrade "$1" "$img_tmp/before" "$img_tmp/left")
        [ ${#names[@]} -gt 0 ] || return 0
    fi
    dnf_carry_out "$1" "${options[@]}" ${names[@]+"${names[@]}"}
}

# A package such as epel-release adds the repository that others come from, so it goes first.
dnf_install() {
    local package first=() rest=()
    for package; do
        if [[ $package == *-release ]]; then first+=("$package"); else rest+=("$package"); fi
    done
    [ ${#first[@]} = 0 ] || last_call='' dnf_get "${first[@]}" || return
    [ ${#rest[@]} = 0 ] || dnf_get "${rest[@]}"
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

# A script's own call of dnf. `install @NAME` is another way to ask for a group or a module.
dnf() {
    local rest=() mark=
    if ! is_pinning; then
        command dnf "$@"
        return
    elif [[ " $* " != *" install "* ]]; then
        real_dnf "$@"
        return
    fi
    while [ $# -gt 0 ]; do
        case $1 in
        install) ;;
        group | module) mark=@ ;;
        --destdir | --downloaddir | --enablerepo | --repofrompath | --releasever | --setopt) rest+=("$1=$2") && shift ;;
        -*) rest+=("$1") ;;
        *) rest+=("$mark$1") ;;
        esac
        shift
    done
    dnf_get "${rest[@]}"
}

yum() { dnf "$@"; }

# Rocky's own image has no find, and a part is made before `base` has added it.
[ -z "${img_told[NEEDS_FIND]:-}" ] || type -P find >/dev/null || dnf_install findutils
