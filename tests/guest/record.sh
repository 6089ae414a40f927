#!/bin/bash
# The commands for streams, where they need a full disk, O_DIRECT or a second user.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

six_bytes=$'datatype=ri16_le\nchannels=3'

# fills DIRECTORY WRITER...: the writer's ring is "adc", and has samples of six bytes.
fills() {
	local recorder

	rm -f "$1"/shot.*
	physbuf rm --force adc || true
	start_writer "${@:2}"
	prints_json 1 '.error.code == "ENOSPC"' physbuf record --json adc "$1/shot" 7>&- &
	recorder=$!
	eventually test -e "$1/shot.sigmf-meta"
	end_input
	wait "$recorder"
	[ -s "$1/shot.sigmf-data" ]
	is_intact "$1/shot" 6
	prints_json 0 ".size == $(stat -c %s "$1/shot.sigmf-data")" \
		physbuf replay --json --readers 0 "$1/shot" adc
	[ -z "$(find "$1" -name '*.tmp')" ]
}

# A page boundary is inside a sample, so this fails if a write can end at one.
a_kill_leaves_whole_samples() {
	local recorder base=$GUEST_DISK/shot

	physbuf rm --force adc || true
	MEMORY=huge start_writer device cpu adc 1000000000000000 "$six_bytes"
	exec 7>&-
	for _ in 1 2; do
		rm -f "$base".*
		physbuf record adc "$base" &
		recorder=$!
		eventually has_data "$base" 20000000
		sleep "0.$((RANDOM % 4))$((RANDOM % 10))"
		kill -KILL "$recorder"
		wait "$recorder" || [ $? = 137 ]
		is_intact "$base" 6
	done
	kill -KILL "$writer"
}

# records_mislead STATUS REGEX FILE: root records a ring that claims to be in FILE.
records_mislead() {
	unprivileged truncate -s 64K /tmp/own
	start_writer unprivileged device mislead bait /tmp/own "$3"
	[ "$1" != 0 ] || prints 0 '^nobody/bait +nobody' physbuf ls
	prints "$1" "$2" physbuf record --json --oldest nobody/bait loot
	end_input
}

root_is_not_misled() {
	mkdir -m 711 /tmp/d
	for file in /tmp/pub /tmp/key /tmp/d/k; do
		device pattern 65536 >"$file"
	done
	chmod 600 /tmp/key /tmp/d/k
	ln -s /tmp/key /tmp/lnk

	for file in /tmp/key /tmp/d/k /tmp/lnk /dev/mem; do
		records_mislead 1 'EACCES' "$file"
		[ ! -e loot.sigmf-data ]
	done
	# The forgery itself is sound: it works for a file that the owner can read.
	records_mislead 0 '"size": 4096' /tmp/pub
	is_intact loot 1
}

inside() {
	# shellcheck source=tests/cli/common.sh
	. "$TOP/tests/cli/common.sh"
	mkdir /run/bin
	cp "$BUILD/tests/cli/device" "$BUILD/src/cli/physbuf" /run/bin/
	PATH=/run/bin:$PATH
	cd /tmp || return

	modprobe loop
	mkdir ext4 tmpfs huge
	echo 24 >/proc/sys/vm/nr_hugepages
	mount -t hugetlbfs none huge
	truncate -s 4M ext4.img
	mkfs.ext4 -q -b 4096 -O ^has_journal ext4.img
	mount -o loop ext4.img ext4
	mount -t tmpfs -o size=2M none tmpfs
	check "record fills ext4 with blocks" fills ext4 device cpu adc 6000000 "$six_bytes"
	check "record fills ext4 with frames" fills ext4 device camera adc
	check "record fills tmpfs with blocks" fills tmpfs device cpu adc 6000000 "$six_bytes"
	check "root's record is not misled by a ring's owner" root_is_not_misled
	check "a killed record leaves whole samples" a_kill_leaves_whole_samples
}

boot inside --disk --timeout 900
