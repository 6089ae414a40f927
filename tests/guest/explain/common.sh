# shellcheck shell=bash
# What the scenarios of "physbuf why" share. A report is kept in /tmp/report.

# hold PATH OFFSET MIB plain|sync open|closed: starts a program that maps it; prints its pid.
hold() {
	"$BUILD/tests/guest/explain/mapper" "$@" | tee -a /tmp/holders
}

# release [PID]: ends that program, or all of them, and waits for the mappings to go.
release() {
	local pid

	touch /tmp/holders
	for pid in ${1:-$(</tmp/holders)}; do
		kill "$pid" 2>/dev/null || true
		while grep -qs . "/proc/$pid/maps"; do sleep 0.1; done
	done
	sleep 0.2 # the list empties before the kernel has undone the mappings
	[ $# != 0 ] || rm /tmp/holders
}

# reports STATUS COMMAND...
reports() {
	local expected=$1 status=0
	shift
	"$@" >/tmp/report || status=$?
	cat /tmp/report
	[ $status = "$expected" ]
}

says() {
	grep -qE -- "$1" /tmp/report
}

lacks() {
	if says "$1"; then return 1; fi
}

is_healthy() {
	reports 0 "$@"
	says '^ok: '
	lacks 'uncached|O_SYNC|^(note|warning|problem)'
}

# printed ID LABEL: that line of that finding.
printed() {
	sed -n "/^[a-z]* \[$1\]/,/^\$/s/^  $2  *//p" /tmp/report | grep .
}

# advised ID REGEX: that part of the finding's remedy.
advised() {
	printed "$1" remedy | grep -oE -- "$2"
}

# scene NAME FUNCTION: one case, with no mapping left from the last.
scene() {
	check "$@"
	release
}
