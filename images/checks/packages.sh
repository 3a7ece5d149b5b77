# shellcheck shell=sh
# Holds the image to the packages that its entry asks for. Each installer judges its own requests.
asked=$CHECKS/../packages
later="jobs lack a package that they were promised"
fix="see whether \`run\` or a later installer removes or replaces it"

# A request is a name, perhaps with a version, or what a package provides. rpm knows of no groups.
if [ -f "$asked/dnf.txt" ]; then
    rpm -qa --qf '%{NAME}\n%{NAME}.%{ARCH}\n%{NAME}-%{VERSION}\n%{NAME}-%{VERSION}-%{RELEASE}\n%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n' >installed || exit
    sed '/^@/d; s/-[0-9]*:/-/' "$asked/dnf.txt" | while read -r request; do
        grep -qx -- "$(echo "$request" | sed 's/[.^]/\\&/g; s/\*/.*/g')" installed || rpm -q --whatprovides "$request" >/dev/null ||
            flaw "the dnf package $request is missing, or at another version" "" "$later" "$fix"
    done
fi

[ ! -f "$asked/apt.txt" ] || while read -r request; do
    name=${request%%[=/]*} wanted='*'
    case $request in *=*) wanted=${request#*=} ;; esac
    # shellcheck disable=SC2016 # dpkg-query expands these.
    found=$(dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$name" 2>/dev/null | sed -n 's/^installed //p' | head -n 1)
    if [ -z "$found" ]; then
        # shellcheck disable=SC2016
        dpkg-query -W -f '${db:Status-Status}, ${Provides}, \n' | grep '^installed' | sed 's/ ([^)]*)//g' | grep -qF ", $name, " ||
            flaw "the apt package $name is missing" "" "$later" "$fix"
        continue
    fi
    # shellcheck disable=SC2254 # apt takes a version as a pattern too.
    case $found in $wanted) ;; *) flaw "the apt package $name is $found, not $wanted" "" "$later" "$fix" ;; esac
done <"$asked/apt.txt"

if [ -s "$asked/conda.txt" ] || [ -s "$asked/pip.txt" ] || [ -n "${IMGCTL_LOCKED:-}" ]; then
    [ -n "$PYTHON" ] || need_program python
    prefix=$("$PYTHON" -c 'import sys; print(sys.prefix)')
    theirs=$(find "$prefix" ! -user "$(id -u)" -print -quit)
    # A uid that has no account is not expected to own anything.
    [ -z "$theirs" ] || [ "$(id -u)" = 0 ] || ! id -un >/dev/null 2>&1 ||
        flaw "$(id -un) does not own the environment" "$theirs" "pip and conda cannot change it" "give it to the image's user"
fi

# The records are copied without what they depend on, so that only the requests are judged.
if [ -s "$asked/conda.txt" ]; then
    need_program micromamba
    mkdir -p bare/conda-meta && touch bare/conda-meta/history && ln -s "$prefix/bin" bare/bin
    "$PYTHON" -c '
import glob, json, os, sys
for path in glob.glob(sys.prefix + "/conda-meta/*.json"):
    record = dict(json.load(open(path, encoding="utf-8")), depends=[], constrains=[], files=[], paths_data={})
    json.dump(record, open("bare/conda-meta/" + os.path.basename(path), "w"))' || exit 1
    sed 's/.*:://' "$asked/conda.txt" >requests.txt
    if ! micromamba install -y --no-rc --offline --dry-run --no-py-pin -r "$PWD/root" -p "$PWD/bare" --file requests.txt >output 2>&1; then
        tail -n 20 output
        flaw "conda packages are missing, or at other versions: $(sed -n 's/.*─ \(.*\) \(does not exist\|is not\).*/\1/p' output | paste -sd,)" "$prefix" "$later" "$fix"
    fi
fi

# IMGCTL_LOCKED has INSTALLER:NAME:VERSION for each package of a project file, or that was compiled.
if [ -n "${IMGCTL_LOCKED:-}" ]; then
    try "the locked packages cannot be listed" "$later" "$fix" "$PYTHON" -I -c '
import glob, os, re, sys
def fold(text):
    return re.sub("[-_.]+", "-", text).lower()
found = set()
for path in glob.glob(sys.prefix + "/conda-meta/*.json"):
    found.add(fold("conda:" + ":".join(os.path.basename(path).rsplit("-", 2)[:2])))
for path in glob.glob(sys.prefix + "/lib/python*/site-packages/*.dist-info"):
    name, _, version = os.path.basename(path)[:-10].rpartition("-")
    found.update(fold("pip:%s:%s" % (name, each)) for each in ("", version))
def bare(text):
    return re.sub("(-0)+(?=$|[+])", "", text)
found = set(map(bare, found))
for each in os.environ["IMGCTL_LOCKED"].split():
    if bare(fold(each)) not in found:
        print(each.replace(":", " ").strip())'
    [ ! -s output ] || flaw "locked packages are missing, or at other versions: $(paste -sd, output)" "$prefix" "$later" "$fix"
fi

# An environment from a lock file may have only the wheel of pip that Python comes with.
for wheel in "${prefix:-}"/lib/python3.*/ensurepip/_bundled/pip-*.whl; do
    [ ! -f "$wheel" ] || [ -d "${wheel%/ensurepip/*}/site-packages/pip" ] || export PYTHONPATH="$wheel"
done

# With nowhere to get anything from, pip succeeds only if all is there already.
if [ -s "$asked/pip.txt" ] &&
    ! PIP_CONFIG_FILE=/dev/null "$PYTHON" -m pip --isolated --disable-pip-version-check install --no-index -r "$asked/pip.txt" >output 2>&1; then
    tail -n 20 output
    flaw "a pip package is missing, or at another version: $(sed -n 's/.*No matching distribution found for //p; s/^ERROR: \(Cannot install\)/\1/p' output)" "$prefix" "$later" "$fix"
fi
pass "$(($(cat "$asked"/*.txt | wc -l) + $(echo "${IMGCTL_LOCKED:-}" | wc -w))) requests are met"
