# shellcheck shell=bash
# The install script of each component that names a `wheel`. It keeps the libraries and the headers,
# and lays them out as a compiler and the loader expect them.
conda_install "$WORK/python" python=3.12 pip
PATH=$WORK/python/bin:$PATH
export PIP_CERT=$AUTHORITIES PIP_ROOT_USER_ACTION=ignore PIP_PROGRESS_BAR=off
[[ ${PIP_INDEX_URL:-} != http://* ]] || PIP_TRUSTED_HOST=$(cut -d/ -f3 <<<"$PIP_INDEX_URL")
export PIP_TRUSTED_HOST
python -m pip install --no-deps --no-compile --target "$WORK/wheel" "$WHEEL${VERSION:+==$VERSION.*}"

mkdir -p "$PREFIX"/{include,lib}
find "$WORK/wheel" -name '*.py' -delete
find "$WORK/wheel" -type d -name include -prune -exec cp -alT {} "$PREFIX/include" \;
find "$WORK/wheel" -type f \( -name '*.so*' -o -name '*.a' -o -name '*.bc' \) -exec mv -t "$PREFIX/lib" {} +
find "$WORK/wheel" -type f -iname 'licen[cs]e*' -exec cp -t "$PREFIX" {} \;
# A wheel holds no links, so it lacks the names that the linker looks for.
for library in "$PREFIX"/lib/lib*.so.*; do
    [ -e "$library" ] || die "$WHEEL holds no library."
    [ -e "${library%.so.*}.so" ] || ln -s "${library##*/}" "${library%.so.*}.so"
done
add_library_folder "$PREFIX/lib"
