# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# conda, for install.sh. A pin's file is CHANNEL/SUBDIR/NAME, where CHANNEL is the last word of the
# channel's URL, or a whole URL. The entry's conda.txt and channels.txt go into the environment at $PREFIX.

# micromamba would solve for the machine that it runs on. This tells it of the image instead, with the
# oldest processor of its kind, unless the entry asks for a level.
real_mamba() {
    local level
    level=$(sed -nE 's/^(.*::)?_?x86_64-microarch-level *[=>]* *([2-4]).*/_v\2/p' "$img_given/conda.txt" 2>/dev/null | tail -n 1) || true
    CONDA_OVERRIDE_ARCHSPEC=${img_told[ARCH]}$level CONDA_OVERRIDE_GLIBC=${img_told[SYSTEM_GLIBC]:-${img_told[GLIBC]}} \
        CONDA_OVERRIDE_LINUX=5.15 CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-} CONDA_PKGS_DIRS=$img_tmp/mamba/pkgs \
        /opt/imgctl/micromamba create -y -r "$img_tmp/mamba" --ssl-verify "$img_ca" "$@"
}

# conda_read [FILE]: the strings in that JSON, as lines of a path and a text.
conda_read() { awk -f "$img_given/conda_json.awk" "$@"; }

# conda_depends RECORD: the names of the packages that the one with this record depends on.
conda_depends() { conda_read "$1" | sed -n 's|^/depends/[0-9]*\t\([A-Za-z0-9_.-]*\).*|\1|p'; }

# conda_cached FOLDER: the packages under it, packed and unpacked.
conda_cached() {
    local each
    for each in "$1"/{*,.[!.]*}; do
        if [[ -f $each || -f $each/info/index.json ]]; then echo "$each"; elif [ -d "$each" ]; then conda_cached "$each"; fi
    done
}

# conda_channels ARGUMENT...: a line of a word and a URL for each channel that they name.
conda_channels() {
    local argument before='' names=()
    for argument; do
        [[ $before != -c && $before != --channel ]] || names+=("$argument")
        [[ $argument != *::* ]] || names+=("${argument%::*}")
        before=$argument
    done
    CONDA_CHANNELS=$(IFS=, && echo "${names[*]}") /opt/imgctl/micromamba info -r "$img_tmp/mamba" --json |
        conda_read | sed -n 's|^/channels/[0-9]*\t\(.*://.*\)/noarch$|\1|p' |
        awk -F/ '{ word = NF > 3 ? $NF : "-"; print word (seen[word]++ ? "~" seen[word] : ""), $0 }'
}

# conda_constrain CALL CUDA: writes what a solution must keep to, if it has those packages at all.
conda_constrain() {
    local build
    {
        held_of "$1" | awk '{ build = $4; sub(/\.(conda|tar\.bz2)$/, "", build); sub(/.*-/, "", build); print $1 "==" $2 "=" build }'
        aims_of "$1" | sed 's/\tleast\t/==/; s/\tnext\t/>/; s/\t//g'
        [ ! -s "$img_tmp/young-conda.txt" ] || cat "$img_tmp/young-conda.txt"
        if [ -n "$2" ]; then
            grep -q '^cuda-version' "$img_given/conda.txt" || echo "cuda-version=$2"
            sed -n '/^[^#]/p' "$img_given/gpu-builds.txt" | while read -r build; do
                grep -qE "(^|::)(cpuonly|${build%%=*}(-cpu|[ =<>\\[].*cpu))" "$img_given/conda.txt" || echo "$build"
            done
        fi
    } | sed -e "s/.*/  - '&'/" -e '1i pinned_packages:' >"$img_tmp/mamba/.condarc"
}

# conda_offer PINS: makes channels of the mirror's files, under $img_tmp/conda. Fails if none is new.
conda_offer() {
    local name hash file folder kind status=1
    while read -r name _ hash file; do
        folder=$img_tmp/conda/${file%/*} kind=packages
        if [ -e "$img_tmp/conda/$file" ] || ! grep -q "^${file%%/*} " "$img_tmp/channels"; then continue; fi
        [[ $file != *.conda ]] || kind=packages.conda
        mkdir -p "$folder" "${folder%/*}/noarch"
        ln -s "$img_given/files/$hash" "$img_tmp/conda/$file"
        /opt/imgctl/micromamba package extract "$img_tmp/conda/$file" "$img_tmp/unpacked" >/dev/null
        touch "$folder"/{packages,packages.conda}
        tr -d '\n' <"$img_tmp/unpacked/info/index.json" | sed "s/^ *{/\"${file##*/}\": {\"sha256\": \"$hash\", /; s/\$/\\n/" >>"$folder/$kind"
        rm -rf "$img_tmp/unpacked"
        [ -f "${folder%/*}/noarch/repodata.json" ] || echo '{"packages": {}}' >"${folder%/*}/noarch/repodata.json"
        printf '{"info": {"subdir": "%s"}, "packages": {%s}, "packages.conda": {%s}}\n' "${folder##*/}" \
            "$(paste -sd, "$folder/packages")" "$(paste -sd, "$folder/packages.conda")" >"$folder/repodata.json"
        echo "$name file://${folder%/*}" >>"$img_tmp/offered"
        status=0
    done <"$1"
    return $status
}

# conda_with_offers ARGUMENT...: those, one on each line, but with the channels of conda_offer. A spec
# that names the channel of such a package would not find it there.
conda_with_offers() {
    printf '%s\n' "$@" | awk '
        FILENAME != "-" { offered[$1]; channels[$2]; next }
        { bare = $0; sub(/.*::/, "", bare); name = bare; sub(/[^A-Za-z0-9_.-].*/, "", name); print name in offered ? bare : $0 }
        END { for (channel in channels) print "-c\n" channel }' "$img_tmp/offered" -
}

# conda_rule_out_versions: of the packages that are named on standard input, those whose young build was
# ruled out lose that whole version instead. Fails if there is none.
conda_rule_out_versions() {
    local young=$img_tmp/young-conda.txt name version status=1
    tr -cs 'A-Za-z0-9+._-' '\n' >"$img_tmp/words"
    touch "$img_tmp/rebuilt"
    while read -r name version; do
        grep -qxF -e "$name" "$img_tmp/words" || { echo "$name $version" && continue; }
        { awk -v pin="${name}[build=" 'index($0, pin) != 1' "$young" && echo "$name!=$version"; } >"$young.kept"
        mv "$young.kept" "$young"
        status=0
    done <"$img_tmp/rebuilt" >"$img_tmp/rebuilt.kept"
    mv "$img_tmp/rebuilt.kept" "$img_tmp/rebuilt"
    return $status
}

# conda_rule_out_young: fails if all in plan.json is old enough. A first build takes its version with it.
# A later one is told from the earlier by its number's last digit, since a pin ignores build_number. Such a pin
# hits every version, so it is noted in `rebuilt`, and stands only while the version does.
conda_rule_out_young() {
    local young=$img_tmp/young-conda.txt
    has_cooldown || return
    touch "$img_tmp/rebuilt"
    conda_list_plan '.*' | awk 'FILENAME == "-" { planned[$1 " " $2]; next } !($0 in planned) { print $1 }' - "$img_tmp/rebuilt" >"$img_tmp/moved"
    ! conda_rule_out_versions <"$img_tmp/moved" || return 0
    sed -E 's/("(timestamp|build_number)": *)([0-9]+)/\1"\3"/g' "$img_tmp/plan.json" | conda_read |
        sed -n 's|^/actions/LINK/\([0-9]*\)/\([a-z0-9_]*\)\t|\1 \2 |p' |
        awk -v limit="$(cat "$img_given/cooldown")" -v rebuilt="$img_tmp/rebuilt" '
            FILENAME != "-" { spared[NF > 3 ? $4 : $2 " " $3]; next }
            { packages[$1]; field[$1, $2] = $3 }
            END {
                for (each in packages) {
                    name = field[each, "name"]; version = field[each, "version"]; build = field[each, "build"]; time = field[each, "timestamp"] + 0
                    if (time > 1e11) time /= 1000
                    if (time <= limit + 0 || (name " " version) in spared || (name " *") in spared || field[each, "sha256"] in spared) continue
                    number = field[each, "build_number"] + 0
                    at = match(build "_", "_" number "_") ? RSTART + RLENGTH - 2 : length(build)
                    spec = number > 0 ? "[build=\"^.*[^" substr(build, at, 1) "]" substr(build, at + 1) "$\"]" : "!=" version
                    print name spec "\t" name " " version " " build
                    if (number > 0) print name, version >>rebuilt
                }
            }' "$img_given/spared.tsv" - | rule_out "$young"
}

# conda_solve CALL CUDA ARGUMENT...: leaves the solution in plan.json. Where nothing is built for the
# image's CUDA, another of its major version serves, as the driver allows.
conda_solve() {
    local call=$1 cuda=$2 log=$img_tmp/conda.log attempt asked=("${@:3}") arguments
    : >"$img_tmp/offered"
    rm -rf "$img_tmp/conda"
    while true; do
        mapfile -t arguments < <(conda_with_offers "${asked[@]}")
        for attempt in "$cuda" ${cuda:+"${cuda%%.*}"}; do
            conda_constrain "$call" "$attempt"
            if real_mamba --dry-run --json "${arguments[@]}" >"$img_tmp/plan.json" 2>"$log"; then
                ! conda_rule_out_young || continue 2
                [ "$attempt" = "$cuda" ] || echo "These packages have no build for CUDA $cuda; taking another of CUDA $attempt."
                rm "$img_tmp/mamba/.condarc"
                return
            fi
        done
        # Only without --json does it explain itself.
        real_mamba --dry-run "${arguments[@]}" >"$log" 2>&1 || true
        rm "$img_tmp/mamba/.condarc"
        if ! grep -qE 'Could not solve|[Pp]ars(e|ing) .*(spec|version)|nvalid (spec|version)' "$log"; then
            tail -n 10 "$log"
            out_of_reach || return
        fi
        if conda_rule_out_versions <"$log" || conda_rule_out_versions <"$img_tmp/rebuilt"; then continue; fi
        mirrored_of "$call" | named_in "$log" >"$img_tmp/missed"
        conda_offer "$img_tmp/missed" || loosen "$call" "$log" || sed -n '/Could not solve\|critical/,$p' "$log" | conflict || return
    done
}

# conda_list_plan PATTERN: the pins of those packages in plan.json whose names match.
conda_list_plan() {
    conda_read "$img_tmp/plan.json" | sed -n 's|^/actions/LINK/\([0-9]*\)/\([a-z0-9]*\)\t|\1 \2 |p' |
        awk -v OFS='\t' -v pattern="^($1)\$" -v offers="file://$img_tmp/conda/" '
            NR == FNR { words[$2] = words[offers $1] = $1; next }
            { packages[$1]; field[$1, $2] = $3 }
            END {
                for (each in packages) {
                    url = field[each, "url"]; hash = field[each, "sha256"]
                    count = split(url, path, "/"); ending = "/" path[count - 1] "/" path[count]
                    channel = substr(url, 1, length(url) - length(ending))
                    name = path[count]; sub(/-[^-]*$/, "", name)
                    version = name; sub(/.*-/, "", version); sub(/-[^-]*$/, "", name)
                    if (name ~ pattern) print name, version, hash ? hash : "-", channel in words ? words[channel] ending : url
                }
            }' "$img_tmp/channels" -
}

# conda_find NAME: where that one of those in $img_tmp/cached is.
conda_find() { awk -F/ -v name="$1" '$NF == name { print; exit }' "$img_tmp/cached"; }

# An explicit list is installed in its order, and a package's scripts may run what it depends on.
conda_order() {
    local package url stem
    while read -r package url; do
        stem=${url##*/} stem=${stem%%#*} stem=${stem%.conda} stem=${stem%.tar.bz2}
        echo "$package $package"
        conda_depends "$(conda_find "$stem")/info/index.json" | sed "s/\$/ $package/" || true
    done <"$1" | tsort >"$img_tmp/order" 2>/dev/null || true # It breaks a cycle, and complains.
    awk 'NR == FNR { urls[$1] = $2; next } $1 in urls { print urls[$1] }' "$1" "$img_tmp/order"
}

# conda_install_pins CALL FOLDER
conda_install_pins() {
    local name hash file url word kept list=$img_tmp/explicit.txt log=$img_tmp/conda.log
    while read -r name _ hash file; do
        url=$(awk -v word="${file%%/*}" '$1 == word { print $2 }' "$img_tmp/channels")
        url=${url:+$url/${file#*/}}
        if [ -f "$img_given/files/$hash" ]; then
            kept=$img_tmp/conda/${file/:\/\//\/}
            mkdir -p "${kept%/*}"
            ln -sf "$img_given/files/$hash" "$kept"
            url=file://$kept
        fi
        echo "$name ${url:-$file}#$hash"
    done < <(pins_of "$1") | sed 's/#-$//' >"$img_tmp/urls"
    # A call that found no solution when it was locked has no pins, and fails again.
    [ -s "$img_tmp/urls" ] || { echo "The lock has no conda packages for this call." && return 1; }

    { echo @EXPLICIT && cut -d' ' -f2 "$img_tmp/urls"; } >"$list"
    if ! real_mamba -p "$2" --file "$list" --download-only >"$log" 2>&1; then
        # When one download fails, those beside it may log stray bytes and hashes. Only its last word counts.
        grep -aiE -A3 'error|critical' "$log" | tail -n 10
        if grep -aqi 'incorrect download' "$log"; then wrong_hash "A conda package"; else out_of_reach; fi
        return
    fi
    conda_cached "$img_tmp/mamba/pkgs" >"$img_tmp/cached"
    while is_keeping && read -r _ _ hash file; do
        [ "$hash" = - ] || keep "$hash" "$(conda_find "${file##*/}")"
    done < <(pins_of "$1")
    ! may_stop || return 0
    { echo @EXPLICIT && conda_order "$img_tmp/urls"; } >"$list"
    real_mamba -p "$2" --file "$list" || return

    # The environment should name its channels, wherever the files were kept.
    while read -r word url; do
        sed -i "s|file://$img_tmp/conda/$word\\([/\"]\\)|$url\\1|g" "$2"/conda-meta/{*.json,history}
    done < <(cat "$img_tmp/channels" && printf '%s\n' 'http http:/' 'https https:/')
}

# conda_remember CALL FOLDER ARGUMENT...: later installs keep to what the history says was asked for,
# and after an explicit list that is every package's exact build. This writes the specs there.
conda_remember() {
    local history=$2/conda-meta/history argument asked specs=''
    { pins_of "$1" && { cut -f2- "$img_given/laid.tsv" 2>/dev/null || true; }; } >"$img_tmp/all-pins"
    for argument in "${@:3}"; do
        asked=${argument##*::} asked=${asked%%[!A-Za-z0-9_.-]*}
        cut -f1 "$img_tmp/all-pins" | grep -ixF -e "$asked" >/dev/null || continue
        argument=${argument//\\/\\\\}
        specs+="${specs:+, }\"${argument//\"/\'}\""
    done
    {
        echo '==> 1970-01-01 00:00:00 <=='
        grep -E '^# conda version' "$history" || true
        awk 'NR == FNR { urls[$1] = $2; next }
            { file = $4; word = file; sub(/\/.*/, "", word); if (word in urls) file = urls[word] substr(file, length(word) + 1)
              sub(/\.(conda|tar\.bz2)$/, "", file); match(file, /\/[^\/]*$/)
              print "+" substr(file, 1, RSTART - 1) "::" substr(file, RSTART + 1) }' "$img_tmp/channels" "$img_tmp/all-pins" | LC_ALL=C sort
        echo "# update specs: [$specs]"
    } >"$img_tmp/history"
    cat "$img_tmp/history" >"$history"
}

# conda_get FOLDER PATTERN ARGUMENT...
conda_get() {
    local folder=$1 pattern=$2 call cuda='' arguments=(-c conda-forge "${@:3}") line name version
    call=$(next_call conda)
    mkdir -p "$img_tmp/mamba"
    if [ "$folder" = "${img_told[PREFIX]}" ] && [ -f "$img_given/conda.txt" ]; then
        cuda=${img_told[CUDA_VERSION]:-}
        local -x CONDA_OVERRIDE_CUDA=$cuda
        arguments=(--override-channels)
        while read -r line; do arguments+=(-c "$line"); done <"$img_given/channels.txt"
        arguments+=(-p "$folder" "${@:3}")
        while read -r line; do arguments+=("$line"); done <"$img_given/conda.txt"
    else
        arguments+=(-p "$folder")
    fi
    conda_channels "${arguments[@]}" >"$img_tmp/channels"
    if ! is_locked && [[ $folder == "${img_told[PREFIX]}" && -f $img_given/project_conda.sh ]]; then
        # shellcheck source=images/runtime/packages/project_conda.sh
        . "$img_given/project_conda.sh"
        project_read_conda "$call" || return
    elif ! is_locked; then
        conda_solve "$call" "$cuda" "${arguments[@]}" || return
        conda_list_plan "$pattern" | record "$call"
    fi
    ! may_stop || is_keeping || return 0
    conda_install_pins "$call" "$folder" || return
    may_stop || conda_remember "$call" "$folder" "${arguments[@]}"
    # A part keeps only the files that its script takes from $WORK, and so none of the records there.
    while [[ -n ${WORK:-} && $folder == "$WORK"/* && ${folder##*/} != tools ]] && read -r name version _; do
        note_package conda "$name" "$version"
    done < <(pins_of "$call")
}

# conda_builds FOLDER: a line for a script that stands for a compiler there, since ccache knows a
# compiler by its file.
conda_builds() { echo "For ccache: $(cd "$1/conda-meta" && printf '%s\n' *.json | sha256sum | cut -c1-32)"; }

# conda_install FOLDER SPEC...
conda_install() { conda_get "$1" '.*' "${@:2}"; }

# conda_pick FOLDER PATTERN SPEC...: solves for the specs, but installs only the packages whose
# names match PATTERN. The image's own CUDA stands in for what they depend on.
conda_pick() { CONDA_OVERRIDE_CUDA=$CUDA_VERSION conda_get "$@"; }
