# shellcheck shell=bash
# Runs programs that print TAP, and counts. A program that exits non-zero, or runs another number of
# tests than it planned, has failed even if every line said "ok".

passed=0 failed=0 skipped=0
logs=build/test
mkdir -p "$logs"

# Prints "passed failed skipped" for a log, given the program's exit status.
count_tap() {
    awk -v status="$2" '
        /^ok( |$)/ { if (tolower($0) ~ /# skip/) skipped++; else passed++ }
        /^not ok( |$)/ { failed++ }
        /^1\.\.[0-9]+/ { planned = substr($1, 4) + 0; has_plan = 1 }
        END {
            if (!failed && (status || !has_plan || planned != passed + skipped)) failed = 1
            print passed + 0, failed + 0, skipped + (has_plan && !planned)
        }' "$1"
}

# tally NAME COMMAND...: returns non-zero if it failed.
tally() {
    local name=$1 log=$logs/${1//[^a-zA-Z0-9_]/_}.log began=$SECONDS status=0 good bad skips
    shift
    printf '%-52s ' "$name"
    "$@" >"$log" 2>&1 </dev/null || status=$?
    read -r good bad skips < <(count_tap "$log" "$status")
    passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + skips))
    if [ "$bad" = 0 ]; then
        printf 'ok     %5d in %3d s\n' "$good" $((SECONDS - began))
    else
        printf 'FAILED %5d of %d (exit status %d; see %s)\n' "$bad" $((good + bad)) "$status" "$log"
        grep -av '^ok ' "$log" | tail -n 200 | sed 's/^/    /'
        return 1
    fi
}

# Prints the closing line; succeeds if tests ran and none failed.
total() {
    local line="$passed passed, $failed failed"
    [ "$skipped" = 0 ] || line+=", $skipped skipped"
    echo "$line"
    [ "$failed" = 0 ] && [ "$passed" != 0 ]
}
