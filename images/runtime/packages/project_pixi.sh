# shellcheck shell=bash disable=SC2154 # The scripts beside this one set the variables.
# Has pixi read a pixi.lock, for the steps of both conda and pip.

# Installs the newest pixi, since it must know the newest lock files.
pixi_install() {
    local mamba=/opt/imgctl/micromamba channel channels=()
    [ -x "$mamba" ] || mamba=$PREFIX/bin/micromamba
    while read -r channel; do channels+=(-c "$channel"); done <"$img_given/channels.txt"
    NETRC=${img_netrc:-/dev/null} CONDA_PKGS_DIRS=$img_tmp/pixi/pkgs "$mamba" create -qy -r "$img_tmp/pixi" -p "$img_tmp/pixi/env" \
        --ssl-verify "$img_ca" --override-channels "${channels[@]}" pixi && return
    echo "pixi reads $project_file, and cannot be had from conda-forge or the entry's conda_channels."
    out_of_reach
}

# A lock without its manifest cannot be stale, and gets one that has only what pixi insists on.
pixi_choose_mode() {
    if [ -f "$project_folder/pixi.toml" ] || grep -qs '^\[*tool\.pixi' "$project_folder/pyproject.toml"; then
        echo --locked
        return
    fi
    printf '[workspace]\nchannels = []\nplatforms = ["%s"]\n[environments]\n"%s" = []\n' "$(project_subdir)" "$1" >"$project_folder/pixi.toml"
    echo --frozen
}

# pixi_list KIND: writes the name, version, SHA-256 and URL of each package of that kind to listed.tsv.
pixi_list() {
    local name=${project_options[0]:-default} log=$img_tmp/pixi.log mode
    pixi_install || return
    [ "${project_file##*/}" = pixi.lock ] || cp "$project_file" "$project_folder/pixi.lock"
    mode=$(pixi_choose_mode "$name")
    if ! (cd "$project_folder" && HOME=$img_tmp/pixi SSL_CERT_FILE=$img_ca "$img_tmp/pixi/env/bin/pixi" list -v --color=never --json "$mode" \
        --no-install --environment="$name" --platform="$(project_subdir)") >"$img_tmp/pixi.json" 2>"$log"; then
        sed -n 's/.*lock_file::outdated: //p; /^Error/,$p' "$log" >"$img_tmp/complaint"
        if grep -q 'not up-to-date' "$log"; then
            project_refuse "is stale; run 'pixi lock'." "$img_tmp/complaint"
        else
            project_refuse "cannot be read by pixi for $(project_subdir)." "$img_tmp/complaint"
        fi
        return
    fi
    awk -f "$img_given/conda_json.awk" "$img_tmp/pixi.json" | awk -F'\t' -v OFS='\t' -v kind="$1" '
        { split($1, path, "/"); packages[path[2]]; field[path[2], path[3]] = $2 }
        function column(each, name, otherwise) { return (each, name) in field ? field[each, name] : otherwise }
        END {
            for (each in packages)
                if (field[each, "kind"] == kind)
                    print field[each, "name"], column(each, "version", 0), column(each, "sha256", "-"), column(each, "url", "-")
        }' >"$img_tmp/listed.tsv"
}
