# shellcheck shell=bash
# conda, for install.sh. A pin's file is CHANNEL/SUBDIR/NAME, where CHANNEL is the last word of the
# channel's URL. The entry's conda.txt and channels.txt go into the environment at $PREFIX.

real_mamba() {
    /opt/imgctl/micromamba create -y -r "$WORK/mamba" --ssl-verify "$AUTHORITIES" "$@"
}

# conda_channels ARGUMENT...: a line of a word and a URL for each channel that they name.
conda_channels() {
    local argument before='' names=()
    for argument; do
        [[ $before != -c && $before != --channel ]] || names+=("$argument")
        [[ $argument != *::* ]] || names+=("${argument%::*}")
        before=$argument
    done
    CONDA_CHANNELS=$(IFS=, && echo "${names[*]}") /opt/imgctl/micromamba info -r "$WORK/mamba" --json |
        sed -n 's|^ *"\(.*://.*\)/noarch",\?$|\1|p' |
        awk -F/ '{ word = NF > 3 ? $NF : "-"; print word (seen[word]++ ? "~" seen[word] : ""), $0 }'
}

# conda_constrain CALL CUDA: writes what a solution must keep to, if it has those packages at all.
conda_constrain() {
    local build
    {
        held_of "$1" | awk '{ build = $4; sub(/\.(conda|tar\.bz2)$/, "", build); sub(/.*-/, "", build); print $1 "==" $2 "=" build }'
        if [ -n "$2" ]; then
            grep -q '^cuda-version' "$GIVEN/conda.txt" || echo "cuda-version=$2"
            sed -n '/^[^#]/p' "$GIVEN/gpu-builds.txt" | while read -r build; do
                grep -qE "(^|::)(cpuonly|${build%%=*}(-cpu|[ =<>\\[].*cpu))" "$GIVEN/conda.txt" || echo "$build"
            done
        fi
    } | sed -e "s/.*/  - '&'/" -e '1i pinned_packages:' >"$HOME/.condarc"
}

# conda_solve CALL CUDA ARGUMENT...: leaves the solution in plan.json. Where nothing is built for the
# image's CUDA, another of its major version serves, as the driver allows.
conda_solve() {
    local call=$1 cuda=$2 log=$SCRATCH/conda.log attempt
    shift 2
    while true; do
        for attempt in "$cuda" ${cuda:+"${cuda%%.*}"}; do
            conda_constrain "$call" "$attempt"
            if real_mamba --dry-run --json "$@" >"$SCRATCH/plan.json" 2>"$log"; then
                [ "$attempt" = "$cuda" ] || echo "These packages have no build for CUDA $cuda; taking another of CUDA $attempt."
                rm "$HOME/.condarc"
                return
            fi
        done
        # Only without --json does it explain itself.
        real_mamba --dry-run "$@" >"$log" 2>&1 || true
        rm "$HOME/.condarc"
        if ! grep -qE 'Could not solve|[Pp]ars(e|ing) .*(spec|version)|nvalid (spec|version)' "$log"; then
            tail -n 10 "$log"
            out_of_reach || return
        fi
        loosen "$call" "$log" || sed -n '/Could not solve\|critical/,$p' "$log" | conflict || return
    done
}

# conda_list_plan PATTERN: the pins of those packages in plan.json whose names match.
conda_list_plan() {
    sed -n 's/^ *"\(sha256\|url\)": "\(.*\)",\?$/\1 \2/p' "$SCRATCH/plan.json" |
        awk -v OFS='\t' -v pattern="^($1)\$" '
            NR == FNR { words[$2] = $1; next }
            $1 == "sha256" { hash = $2; next }
            {
                count = split($2, path, "/"); ending = "/" path[count - 1] "/" path[count]
                channel = substr($2, 1, length($2) - length(ending))
                name = path[count]; sub(/-[^-]*$/, "", name)
                version = name; sub(/.*-/, "", version); sub(/-[^-]*$/, "", name)
                if (name ~ pattern) print name, version, hash ? hash : "-", channel in words ? words[channel] ending : $2
                hash = ""
            }' "$SCRATCH/channels" -
}

# An explicit list is installed in its order, and a package's scripts may run what it depends on.
conda_order() {
    local name url stem
    find "$WORK/mamba/pkgs" -path '*/info/index.json' >"$SCRATCH/indexes"
    while read -r name url; do
        stem=${url##*/} stem=${stem%%#*} stem=${stem%.conda} stem=${stem%.tar.bz2}
        echo "$name $name"
        tr -d '\n' <"$(grep -m 1 -F "/$stem/info/" "$SCRATCH/indexes")" |
            sed -n 's/.*"depends": *\[\([^]]*\).*/\1/p' | grep -oE '(^|,) *"[A-Za-z0-9_.-]+' | sed "s/.*\"//; s/\$/ $name/" || true
    done <"$1" | tsort >"$SCRATCH/order" 2>/dev/null || true # It breaks a cycle, and complains.
    awk 'NR == FNR { urls[$1] = $2; next } $1 in urls { print urls[$1] }' "$1" "$SCRATCH/order"
}

# conda_install_pins CALL FOLDER
conda_install_pins() {
    local name hash file url word list=$SCRATCH/explicit.txt log=$SCRATCH/conda.log
    while read -r name _ hash file; do
        url=$(awk -v word="${file%%/*}" '$1 == word { print $2 }' "$SCRATCH/channels")
        url=${url:+$url/${file#*/}}
        if [ -f "$GIVEN/files/$hash" ]; then
            mkdir -p "$SCRATCH/conda/${file%/*}"
            ln -sf "$GIVEN/files/$hash" "$SCRATCH/conda/$file"
            url=file://$SCRATCH/conda/$file
        fi
        echo "$name ${url:-$file}#$hash"
    done < <(pins_of "$1") | sed 's/#-$//' >"$SCRATCH/urls"
    # A call that found no solution when it was locked has no pins, and fails again.
    [ -s "$SCRATCH/urls" ] || { echo "The lock has no conda packages for this call." && return 1; }

    { echo @EXPLICIT && cut -d' ' -f2 "$SCRATCH/urls"; } >"$list"
    if ! real_mamba -p "$2" --file "$list" --download-only >"$log" 2>&1; then
        grep -iE -A3 'error|critical' "$log" | tail -n 10
        if grep -qiE "sha-?256|incorrect download" "$log"; then wrong_hash "A conda package"; else out_of_reach; fi
        return
    fi
    while is_keeping && read -r _ _ hash file; do
        [ "$hash" = - ] || keep "$hash" "$(find "$WORK/mamba/pkgs" -name "${file##*/}" -type f -print -quit)"
    done < <(pins_of "$1")
    { echo @EXPLICIT && conda_order "$SCRATCH/urls"; } >"$list"
    real_mamba -p "$2" --file "$list" || return

    # The environment should name its channels, wherever the files were kept.
    while read -r word url; do
        sed -i "s|file://$SCRATCH/conda/$word\\([/\"]\\)|$url\\1|g" "$2"/conda-meta/{*.json,history}
    done <"$SCRATCH/channels"
}

# conda_get FOLDER PATTERN ARGUMENT...
conda_get() {
    local folder=$1 pattern=$2 call cuda='' arguments=(-c conda-forge "${@:3}") line
    call=$(next_call conda)
    if [ "$folder" = "$PREFIX" ] && [ -f "$GIVEN/conda.txt" ]; then
        cuda=${CUDA_VERSION:-}
        local -x CONDA_OVERRIDE_CUDA=$cuda
        arguments=(--override-channels)
        while read -r line; do arguments+=(-c "$line"); done <"$GIVEN/channels.txt"
        arguments+=(-p "$folder" "${@:3}")
        while read -r line; do arguments+=("$line"); done <"$GIVEN/conda.txt"
    else
        arguments+=(-p "$folder")
    fi
    conda_channels "${arguments[@]}" >"$SCRATCH/channels"
    if ! is_locked; then
        conda_solve "$call" "$cuda" "${arguments[@]}" || return
        conda_list_plan "$pattern" | record "$call"
    fi
    conda_install_pins "$call" "$folder"
}

# As part.sh has them.
if declare -F conda_install >/dev/null; then
    conda_install() { conda_get "$1" '.*' "${@:2}"; }
    conda_pick() { CONDA_OVERRIDE_CUDA=$CUDA_VERSION conda_get "$@"; }
fi
