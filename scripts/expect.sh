# Sourced by the other scripts: `expect STATUS PATTERN COMMAND...` stops the script unless the command exits with
# that status and prints a line that matches the pattern.
expect() {
    local wanted=$1 pattern=$2 status=0 output
    shift 2
    output=$(NO_COLOR=1 "$@" 2>&1) || status=$?
    if [ "$status" != "$wanted" ] || ! grep -Eq -- "$pattern" <<< "$output"; then
        printf '%s\n%s: exit %s; expected exit %s and /%s/\n' "$output" "$*" "$status" "$wanted" "$pattern" >&2
        exit 1
    fi
    echo "ok: $*"
}
