# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# The install script of each component that names a `wheel`. It keeps the libraries and the headers,
# and lays them out as a compiler and the loader expect them.
conda_install "$WORK/tools" python=3.12 pip
PATH=$WORK/tools/bin:$PATH
export PIP_CERT=$img_ca PIP_ROOT_USER_ACTION=ignore PIP_PROGRESS_BAR=off
[[ ${PIP_INDEX_URL:-} != http://* ]] || PIP_TRUSTED_HOST=$(cut -d/ -f3 <<<"$PIP_INDEX_URL")
export PIP_TRUSTED_HOST
python -m pip install --no-deps --no-compile --target "$WORK/wheel" "$WHEEL${VERSION:+==$VERSION.*}"

record=$(basename "$WORK"/wheel/*.dist-info .dist-info)
note_package pypi "${record%%-*}" "${record#*-}"

mkdir -p "$PREFIX"/{include,lib}
shopt -s globstar nullglob
rm -f "$WORK"/wheel/**/*.py
for folder in "$WORK"/wheel/**/include/; do
    [[ ${folder#"$WORK"} == */include/?* ]] || cp -alT "$folder" "$PREFIX/include"
done
for file in "$WORK"/wheel/**; do
    [ -f "$file" ] || continue
    case ${file##*/} in
    *.so* | *.a | *.bc) mv "$file" "$PREFIX/lib/" ;;
    [Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*) cp "$file" "$PREFIX/" ;;
    esac
done
shopt -u nullglob
# A wheel holds no links, so it lacks the names that the linker looks for.
for library in "$PREFIX"/lib/lib*.so.*; do
    [ -e "$library" ] || die "$WHEEL holds no library."
    [ -e "${library%.so.*}.so" ] || ln -s "${library##*/}" "${library%.so.*}.so"
done
add_library_folder "$PREFIX/lib"
