# shellcheck shell=bash
apt_install unzip
fetch "$WORK/ndk.zip"
unzip -q "$WORK/ndk.zip" -d "$WORK"
mv "$WORK/android-ndk-$VERSION" "$PREFIX"
