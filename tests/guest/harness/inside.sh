# shellcheck shell=bash
# What a scenario may call inside the guest, besides the functions of tally.sh.

# cache_libraries PROGRAM: Criterion starts the program anew for each case, and opening its two
# dozen libraries across 9p would take longer than most cases do. Copies in RAM are found first.
cache_libraries() {
	local libraries

	[ ! -d /run/libraries ] || return 0
	mapfile -t libraries < <(LD_TRACE_LOADED_OBJECTS=1 "$1" |
		awk '$2 == "=>" && $3 ~ "^(/usr)?/lib/" { print $3 }')
	mkdir /run/libraries
	cp -L "${libraries[@]}" /run/libraries/
}

# criterion PROGRAM [ARGUMENT...]: runs a test program, one case at a time, and counts its
# cases. PROGRAM is relative to tests/guest in the build directory, or absolute.
criterion() {
	local program=$1
	shift
	[[ $program = /* ]] || program=$BUILD/tests/guest/$program
	cache_libraries "$program" || true
	CRITERION_JOBS=1 tally "${program##*/}" "$program" "$@"
}

# outside COMMAND...: runs a program or a function of the scenario outside the guest, and
# gives its output and status. outside.c speaks the same protocol.
outside() (
	exec 8>/run/lock/outside
	flock 8
	exec 9<>"$GUEST_PORT"
	printf '%s\n' "${*@Q}" >&9
	read -r status <&9
	cat "$GUEST_JOB/reply"
	return "$status"
)

# unprivileged COMMAND...: runs a program as a user with no capabilities.
unprivileged() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

mount_disk() {
	modprobe -a virtio_blk crc32c_generic ext4
	mkdir "$GUEST_DISK"
	mount -t ext4 /dev/vda "$GUEST_DISK"
	chmod 1777 "$GUEST_DISK"
}

# run_inside FUNCTION: the body of the guest's main script.
run_inside() {
	local ports=(/dev/vport*)

	export GUEST_PORT=${ports[0]} HOME=/root TMPDIR=/tmp LD_LIBRARY_PATH=/run/libraries
	export PATH=$BUILD:$BUILD/src/cli:$BUILD/tests/guest:/usr/sbin:/usr/bin
	chmod 666 "$GUEST_PORT"
	install -m 666 /dev/null /run/lock/outside
	set -eEu
	trap 'echo "failed: $BASH_COMMAND" >&2' ERR
	cd "$TOP"
	[ -z "$GUEST_DISK" ] || mount_disk
	"$1"
	touch "$GUEST_JOB/finished"
}
