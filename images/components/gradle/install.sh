# shellcheck shell=bash
if [ -n "$VERSION" ] && [ -n "${DOWNLOAD_URL:-}" ]; then
    conda_install "$PREFIX/conda" openjdk=8
    apt_install unzip
    fetch "$WORK/gradle.zip"
    unzip -q "$WORK/gradle.zip" -d "$PREFIX"
    expose "$PREFIX/gradle-$DOWNLOAD_VERSION/bin" gradle
else
    conda_install "$PREFIX/conda" "gradle${VERSION:+=$VERSION}"
    expose "$PREFIX/conda/bin" gradle
fi
expose "$PREFIX/conda/bin" java javac
ln -s "$(dirname "$(dirname "$(readlink -f "$PREFIX/bin/javac")")")" "$PREFIX/jdk"
