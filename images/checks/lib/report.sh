# shellcheck shell=sh
# How a check reports. A finding has four parts: what was found, in which file, what a user would
# later have seen, and the fix.

report() {
    { printf '%s\037' "$@" && printf '\036'; } >>"$IMGCTL_REPORT" || kill $$
}

# These report and go on.
flaw() { report failed "$@"; }
warn() { report warned "$@"; }
fact() { report fact "$@"; }

# These end the check. pass does not undo an earlier flaw.
fail() { flaw "$@" && exit 1; }
pass() { report passed "$1" && exit 0; }
skip() { report skipped "$1" && exit 0; }
host_fault() { report host "$1" && exit 1; }

# try FOUND LATER FIX COMMAND...: fails the check with the command's first error, if it has one.
# What the command printed is left in the file "output".
try() {
    found_=$1 later_=$2 fix_=$3
    shift 3
    "$@" >output 2>&1 && return
    [ $? != 137 ] || host_fault "$1 was killed, perhaps for want of memory"
    tail -n 40 output
    first_=$({ grep -iE 'error|fatal|undefined|cannot|not found|no such' output || tail -n 1 output; } | head -n 1)
    # The linker starts its messages with its own path.
    file_=$(echo "${first_#/*[/-]ld: }" | grep -oE '/[^ :(]+' | head -n 1)
    fail "$found_: ${first_:-no output}" "$file_" "$later_" "$fix_"
}

need_program() {
    command -v "$1" >/dev/null && return
    ! why_=$("$PROBE" why-not "$1") || fail "$why_" "" "$1: Permission denied" "install it where the image's user may run it"
    fail "$1 is missing" "" "$1: command not found" "install it, and put it on PATH"
}

# version_matches WANT FOUND: as far as WANT is written.
version_matches() {
    case $2 in "$1" | "$1"[!0-9]*) return 0 ;; esac
    [ -z "$1" ]
}

# want_version WHAT WANT FOUND FILE
want_version() {
    version_matches "$2" "$3" ||
        fail "$1 is ${3:-of no known version}, but the name asks for $2" "$4" \
            "jobs run with another $1 than they chose" "install $1 $2, or correct the name"
}

# links_and_runs WHAT FLAG...: builds the C++ on standard input, and runs it.
links_and_runs() {
    what_=$1
    shift
    cat >probe.cpp
    try "cannot build against $what_" "builds that use it fail" "reinstall it" "$(cxx)" probe.cpp -o probe "$@"
    try "a program that uses $what_ does not run" "programs that use it fail" "reinstall it" ./probe
}

compiles_and_runs() {
    printf '#include <stdexcept>\nint main() { try { throw std::range_error("x"); } catch (...) { return 0; } }\n' >probe.cpp
    try "$1 cannot build C++" "every build fails" "reinstall the compiler" "$1" probe.cpp -o probe
    try "what $1 builds does not run" "every test fails" "install the compiler's run-time libraries" ./probe
}
