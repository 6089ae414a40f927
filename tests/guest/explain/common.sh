# shellcheck shell=bash
# What the scenarios of "physbuf why" share. A report is kept in /tmp/report.

# start_mapper PATH OFFSET MIB plain|sync open|closed: starts a program that maps it; prints its pid.
start_mapper() {
	"$BUILD/tests/guest/explain/mapper" "$@" | tee -a /tmp/mappers
}

has_ended() {
	! grep -qs '^State:\s[^Z]' "/proc/$1/status"
}

# stop_mapper PID: ends a program, and waits until it has no mappings: a zombie has undone them all.
stop_mapper() {
	kill "$1" 2>/dev/null || true
	eventually has_ended "$1"
}

# stop_mappers: ends every program that was started.
stop_mappers() {
	local pid

	touch /tmp/mappers
	while read -r pid; do stop_mapper "$pid"; done </tmp/mappers
	rm /tmp/mappers
}

# reports STATUS COMMAND...
reports() {
	local expected=$1 status=0
	shift
	"$@" >/tmp/report || status=$?
	cat /tmp/report
	[ $status = "$expected" ]
}

report_has() {
	grep -qE -- "$1" /tmp/report
}

lacks() {
	if report_has "$1"; then return 1; fi
}

is_healthy() {
	reports 0 "$@"
	report_has '^ok: '
	lacks 'uncached|O_SYNC|^(note|warning|problem)'
}

# printed ID LABEL: that line of that finding.
printed() {
	sed -n "/^[a-z]* \[$1\]/,/^\$/s/^  $2  *//p" /tmp/report | grep .
}

# remedy_part ID REGEX: that part of the finding's remedy.
remedy_part() {
	printed "$1" remedy | grep -oE -- "$2"
}

# test_case NAME FUNCTION: one case, with no mapping left from the last.
test_case() {
	check "$@"
	stop_mappers
}
