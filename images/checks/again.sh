# shellcheck shell=sh
# For `imgctl shell --only`: runs the probe with these arguments, and prints its findings in words.
/imgctl-checks/imgprobe "$@" | {
    status=1 failed='' tab=$(printf '\t')
    while IFS=$tab read -r kind text more; do
        case $kind in
        @failed | @host) failed=yes ;;
        @passed | @skipped)
            status=0
            [ -z "$failed" ] || continue
            ;;
        @output) printf '%s\n' "$text" && continue ;;
        @warned) ;;
        @use)
            # The two checks that repeat others leave the verdict to imgctl.
            case $2:$more in login-shell:*:?* | bare-uid:*:?*) ;; *) continue ;; esac
            kind=failed text="$text: $more" failed=yes
            ;;
        *) continue ;;
        esac
        printf '%s: %s\n' "${kind#@}" "$text"
    done
    [ -z "$failed" ] && exit "$status"
}
