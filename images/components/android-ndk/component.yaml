summary: The Android NDK, with Gradle
kind: part
version: required
version_pattern: r[0-9]{1,2}[a-z]?
needs: [gradle]
prefix: /opt/ndk
env: {ANDROID_NDK: "{prefix}", ANDROID_NDK_HOME: "{prefix}", INSTALLED_ANDROID: "yes"}
