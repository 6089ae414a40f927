# shellcheck shell=bash
# Runs checks and test programs and counts their cases, here, in a guest or from a pack.
# Each case adds a line to the file $RESULTS: "pass", "fail" or "skip", then its name.

# record pass|fail|skip NAME
record() {
	printf '%s %s\n' "$1" "$2" | tee -a "$RESULTS"
}

# record_status STATUS NAME
record_status() {
	case $1 in
	0) record pass "$2" ;;
	77) record skip "$2" ;;
	*) record fail "$2 (status $1)" ;;
	esac
}

# check NAME COMMAND...: one case. A function stops at its first failing command.
# The output is shown unless it passes.
check() (
	local name=$1 output status
	shift
	output=$(mktemp)
	# Not "(...) || status=$?", which would switch -e off inside the parentheses.
	set +e
	trap - ERR
	(
		set -eE
		trap 'echo "failed: $BASH_COMMAND" >&2' ERR
		"$@"
	) >"$output" 2>&1
	status=$?
	record_status "$status" "$name"
	[ "$status" = 0 ] || sed 's/^/    /' "$output"
	rm -f "$output"
)

# prints STATUS REGEX COMMAND...: succeeds if COMMAND ends with STATUS and a line of its
# output matches.
prints() {
	local wanted=$1 regex=$2 output status=0
	shift 2
	output=$("$@" 2>&1) || status=$?
	[ "$status" = "$wanted" ] && grep -Eq -- "$regex" <<<"$output" && return
	printf '%s\nwanted status %s and /%s/, got status %s and:\n%s\n' \
		"$*" "$wanted" "$regex" "$status" "$output" >&2
	return 1
}

# eventually COMMAND...: tries for a minute, and shows the output of a last try if none succeeded.
eventually() {
	local deadline=$((SECONDS + 60))

	while ((SECONDS < deadline)); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.02
	done
	"$@"
}

# cases_in_tap NAME FILE COMMAND...: turns Criterion's TAP report into results. The report
# shows a case that --filter left out as skipped with no reason; those are not counted.
cases_in_tap() {
	local filtered=0

	[[ ${*:3} != *--filter* ]] || filtered=1
	awk -v program="$1" -v filtered=$filtered '
	/^(not )?ok - / && !(filtered && /# SKIP test was skipped/) {
		result = /^not/ ? "fail" : /# SKIP/ ? "skip" : "pass"
		print result, program ": " ($1 == "not" ? $4 : $3)
	}' "$2"
}

# count_cases NAME COMMAND...: counts each case of a Criterion program, or of a script that calls
# check. Any other program is one case. Returns the command's status.
count_cases() {
	local name=$1 dir status=0
	shift
	dir=$(mktemp -d)
	: >"$dir/cases"
	RESULTS=$dir/cases CRITERION_OUTPUTS=tap:$dir/tap "$@" || status=$?
	if [ -f "$dir/tap" ]; then
		cases_in_tap "$name" "$dir/tap" "$@" | tee -a "$dir/cases" | grep -v ^pass || true
		[ -s "$dir/cases" ] || [ "$status" != 0 ] || status=1
	fi
	cat "$dir/cases" >>"$RESULTS"
	# A crash, a time-out or a leak may come after the last case has been reported.
	if [ ! -s "$dir/cases" ] || { [ "$status" != 0 ] && ! grep -qv ^pass "$dir/cases"; }; then
		record_status "$status" "$name"
	fi
	rm -rf "$dir"
	return "$status"
}

# tally NAME COMMAND...: the same. As with check, a failure is recorded and the caller goes on.
tally() {
	count_cases "$@" || return 0
}

# Prints the closing line. Succeeds if something ran and every case passed.
summary() {
	awk '{ n[$1]++ } END {
		printf "%d passed, %d failed, %d skipped\n", n["pass"], n["fail"], n["skip"]
		exit !NR || n["pass"] != NR
	}' "$RESULTS"
}
