# shellcheck shell=bash disable=SC2154 # The scripts beside this one set the variables.
# Takes conda's pins from the lock file that an entry's `environment` names. Each has its whole URL.
# shellcheck source=images/runtime/packages/project_shared.sh
. "$img_given/project_shared.sh"
# shellcheck source=images/runtime/packages/project_pixi.sh
. "$img_given/project_pixi.sh"

# project_download FILE OPTION...: has micromamba read the file, and lists what it has downloaded. So
# each package gets its SHA-256, though the file may have only an MD5.
project_download() {
    local log=$img_tmp/conda.log record url hash
    if ! real_mamba -p "$img_tmp/unused" --download-only --file "$@" >"$log" 2>&1; then
        grep -aiE -A3 'error|critical' "$log" | tail -n 10 >"$img_tmp/complaint"
        if grep -aqi 'incorrect download' "$log"; then
            wrong_hash "A conda package"
        elif grep -aqiE 'download|transfer|curl' "$img_tmp/complaint"; then
            cat "$img_tmp/complaint" && out_of_reach
        else
            project_refuse "cannot be read by micromamba." "$img_tmp/complaint"
        fi
        return
    fi
    conda_cached "$img_tmp/mamba/pkgs" >"$img_tmp/cached"
    while read -r record; do
        [ -d "$record" ] || continue
        url=$(conda_read "$record/info/repodata_record.json" | sed -n 's|^/url\t||p')
        hash=$(sha256sum <"$(conda_find "${url##*/}")" | cut -d' ' -f1)
        sed -E "s/^(.*)-([^-]+)-[^-]+\$/\\1\\t\\2\\t$hash\\t/" <<<"${record##*/}" | tr -d '\n'
        echo "$url"
    done <"$img_tmp/cached" >"$img_tmp/listed.tsv"
}

project_read_explicit() {
    local others
    others=$(sed -nE 's|^ *[a-z]+://.*/([^/]+)/[^/]+$|\1|p' "$project_file" | grep -vxF -e noarch -e "$(project_subdir)" | sort -u) || true
    [ -z "$others" ] || project_refuse "is for $others, and the image for $(project_subdir)." || return
    cp "$project_file" "$img_tmp/list.txt"
    project_download "$img_tmp/list.txt"
}

# Has the solver hold what the lock's sources ask for against records of its packages alone.
project_hold_sources() {
    local name version url tag bare=$img_tmp/bare
    [ -s .imgctl-wanted.txt ] || return 0
    mkdir -p "$bare/conda-meta"
    touch "$bare/conda-meta/history"
    while read -r name version _ url; do
        [ "$name" != pip ] || continue # micromamba would try to run it.
        tag=${url##*-} tag=${tag%.conda} tag=${tag%.tar.bz2}
        printf '{"name": "%s", "version": "%s", "build": "%s", "build_number": 0, "url": "%s", "channel": "%s"}\n' \
            "$name" "$version" "$tag" "$url" "${url%/*}" >"$bare/conda-meta/$name-$version-$tag.json"
    done <"$img_tmp/listed.tsv"
    sed -E 's/.*:://; /^pip($|[ <>=!~])/d' .imgctl-wanted.txt >"$img_tmp/wanted.txt"
    /opt/imgctl/micromamba install -y --no-rc --offline --dry-run --no-py-pin -r "$img_tmp/bare-root" -p "$bare" --file "$img_tmp/wanted.txt" \
        >"$img_tmp/conda.log" 2>&1 && return
    sed -n 's/ \* / /; s/.*─ \(.*\) \(does not exist\|is not\).*/It lacks \1./p; /^critical.*solve/d; /^critical/p' "$img_tmp/conda.log" >"$img_tmp/complaint"
    project_refuse "is stale; run 'conda-lock lock'." "$img_tmp/complaint"
}

project_read_conda_lock() {
    project_download .imgctl-conda-lock.yml --category main ${project_options[@]+"${project_options[@]}"} || return
    [ ! -s "$img_tmp/listed.tsv" ] || project_hold_sources
}

# project_read_conda CALL
project_read_conda() (
    local built
    cp -R "$img_given/workspace" "$img_tmp/"
    cd "$img_tmp/workspace" || return
    project_load .imgctl-project-environment
    case $project_format in
    pixi) pixi_list conda ;;
    explicit) project_read_explicit ;;
    *) project_read_conda_lock ;;
    esac || return
    [ -s "$img_tmp/listed.tsv" ] || project_refuse "has no packages for $(project_subdir); lock it for that platform too." || return
    grep -q $'^python\t' "$img_tmp/listed.tsv" || project_refuse "has no Python; add it there." || return
    built=$(awk '$4 !~ /^https?:\/\/.*\.(conda|tar\.bz2)$/ { print $1 }' "$img_tmp/listed.tsv" | paste -sd' ')
    [ -z "$built" ] || project_refuse "has conda packages that are in no channel: $built." || return
    record "$1" <"$img_tmp/listed.tsv"
)
