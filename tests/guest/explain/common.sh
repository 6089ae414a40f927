# shellcheck shell=bash
# What the scenarios of "physbuf why" share. A report is kept in /tmp/report.

# hold PATH OFFSET MIB plain|sync open|closed: starts a program that maps it; prints its pid.
hold() {
	"$BUILD/tests/guest/explain/mapper" "$@" | tee -a /tmp/holders
}

# end PID: ends a program, and waits until it has no mappings: a zombie has undone them all.
end() {
	kill "$1" 2>/dev/null || true
	while grep -qs '^State:\s[^Z]' "/proc/$1/status"; do sleep 0.1; done
}

# release: ends every program that was started.
release() {
	local pid

	touch /tmp/holders
	while read -r pid; do end "$pid"; done </tmp/holders
	rm /tmp/holders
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
