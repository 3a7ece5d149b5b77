# shellcheck shell=sh
# Not a check: lists the image's deb, conda and pip packages as "@package kind name version place".
[ ! -f /var/lib/dpkg/status ] || sed -n '
    /^Package: /{ s/^Package: //; h; }
    /^Status: /{ / installed$/!{ s/.*//; h; }; }
    /^Version: /{ s/^Version: //; H; x; s/^\(..*\)\n\(.*\)/@package\tdeb\t\1\t\2\t\//p; }
' /var/lib/dpkg/status

printf '%s\n' /opt/*/conda-meta/*.json /opt/*/*/conda-meta/*.json /opt/*/envs/*/conda-meta/*.json "${PYTHON%/bin/*}"/conda-meta/*.json |
    sort -u | sed -n 's|^\([^*]*\)/conda-meta/\(.*\)-\([^-]*\)-[^-]*\.json$|@package\tconda\t\2\t\3\t\1|p'

site_folders | while read -r site; do printf '%s\n' "$site"/*.dist-info "$site"/*.egg-info; done |
    sed -n 's|^\(.*\)/\([^-/*]*\)-\([^-/]*\)\(-[^/]*\)\{0,1\}\.[a-z]*-info$|@package\tpypi\t\2\t\3\t\1|p'
