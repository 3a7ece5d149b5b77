# shellcheck shell=sh
need_program gradle
try "Gradle does not start" "every Gradle build fails" "install a JDK that suits it" gradle --offline --no-daemon --version
found=$(sed -n 's/^Gradle //p' output)
want_version Gradle "$WANT" "$found" "$(command -v gradle)"
pass "Gradle $found"
