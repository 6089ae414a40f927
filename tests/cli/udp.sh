#!/bin/bash
# udp.sh PHYSBUF DEVICE [CASE...]: capture of udp://, on loopback. The sender is beside DEVICE.
set -uo pipefail

# Multicast is sent only in a network namespace of the test's own.
if [ -z "${OWN_NETWORK:-}" ] && unshare -rn ip link set lo up 2>/dev/null; then
	OWN_NETWORK=1 exec unshare -rn bash "$0" "$@"
fi
[ -z "${OWN_NETWORK:-}" ] || ip link set lo up

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

net=127.$(($$ / 256 % 256)).$(($$ % 256))
here=$net.1:4791
plain=header=9,seq=0:64:be,match=8:0xff:2
vdif=header=32,seq=4:24:le,major=0:30:le,per_major=25,match=14:0x3ff:2

# start PAYLOAD FORMAT [MEMORY [OPTION...]]: a capture and its recorder.
start() {
	payload=$1
	source=udp://$here,payload=$1,$2
	start_capture "$source" --memory "${3:-1M}" "${@:4}"
	start_record shot
}

send() {
	packets "$source" "$@"
}

# reaches PACKETS: the ring has that many, or has counted them as missing.
reaches() {
	eventually has_ring ".position + .missing == $1 * $payload"
}

# ends STATUS JQ-TEST: the test sees packets, not bytes. The recorder must agree.
ends() {
	# SIGCONT hangs a process that is exiting: it discards the SIGSTOP that LeakSanitizer awaits.
	if is_stopped "$capturer"; then
		kill -INT "$capturer"
		kill -CONT "$capturer"
	else
		kill -INT "$capturer"
	fi
	capture_ends "$1" "{size: (.size / $payload), lost: (.lost / $payload)} | $2"
	record_ends "$1" ".size == $(jq .size captured) and .lost == $(jq .lost captured)"
	is_intact shot 1
}

# The first index of each run of packets in the recording.
runs() {
	jq -r ".captures[][\"core:global_index\"] / $payload" shot.sigmf-meta | xargs
}

# socket_field N: that column of /proc/net/udp, for the capture's socket.
socket_field() {
	local inode

	inode=$(find "/proc/$capturer/fd" -lname 'socket:*' ! -name '[012]' -printf %l | tr -dc 0-9)
	awk -v inode="$inode" -v n="$1" '$10 == inode { print $n }' /proc/net/udp
}

socket_drops() {
	socket_field 13
}

socket_is_empty() {
	[ "$(socket_field 5)" = 00000000:00000000 ]
}

# A paused capture finds all packets in its queue, so none is late for want of a CPU.
a_rough_stream_is_put_in_order() {
	for format in "$plain 0xffffffffffffffe0" "$vdif $((25 * 2 ** 30 - 32))"; do
		for merge in 1 7; do
			start 100 "${format% *}"
			stop_and_wait "$capturer"
			send "merge=$merge" "0@${format#* }-19" 22-30 33 31 32 32 34-39 25 \
				size=50 40 size=3 41 size=0 41-49 size=200 50 size=0 empty \
				match=3 50-55 match=2 56-59 999999 60-69 71-99 70
			ends 1 '.size == 91 and .lost == 9'
			[ "$(runs)" = '0 22 41 56' ]
		done
	done
}

a_whole_stream_loses_nothing() {
	start 1000 header=2,seq=0:16:le,step=250 4M --header datatype=ci16_le
	sent=0
	for merge in 1 3 60 20 1 60; do
		send "merge=$merge" "$sent-$((sent + 69))"
		reaches $((sent += 70))
	done
	ends 0 '.size == 420 and .lost == 0'
}

a_gap_is_published_without_more_packets() {
	start 100 "$plain"
	send 0-29 32
	reaches 33
	has_ring '.position == 3100 and .estimated == 0'
	ends 1 '.lost == 2'
}

a_restart_is_an_estimate() {
	for format in "$plain" "$vdif"; do
		start 100 "$format"
		send 0@5000000-39 41@0-79
		reaches 80
		has_ring '.estimated == 100'
		ends 1 '.size == 79 and .lost == 1'
		[ "$(runs)" = '0 41' ]
	done
}

a_stalled_reader_is_counted_to_the_byte() {
	for merge in 1 20; do
		start 1000 "$plain" 64K
		stop_and_wait "$recorder"
		for first in 0 60 120; do
			send "merge=$merge" "$first-$((first + 59))"
			reaches $((first + 60))
		done
		kill -CONT "$recorder"
		eventually has_ring '.readers[0].lag == 0'
		send 180-199
		ends 1 '.size == 85 and .lost == 115'
		[ "$(runs)" = '0 180' ]
	done
}

# overflow MERGE: sends to the paused capture until its socket drops packets.
overflow() {
	local before

	before=$(socket_drops)
	stop_and_wait "$capturer"
	while [ "$(socket_drops)" = "$before" ]; do
		((sent < 40000))
		send "merge=$1" "$sent-$((sent + 699))"
		sent=$((sent + 700))
	done
}

# The counter has 8 bits, so it wraps unseen.
an_overflow_is_counted_to_the_byte() {
	for merge in 1 7; do
		start 8000 header=1,seq=0:8:le 80M
		send "merge=$merge" 0-6
		reaches $((sent = 7))
		overflow "$merge"
		dropped=$(($(socket_drops) * merge))
		kill -CONT "$capturer"
		eventually has_ring ".position == ($sent - $dropped) * $payload"
		send "merge=$merge" "$sent-$((sent + 6))"
		reaches $((sent += 7))
		has_ring ".missing == $dropped * $payload"
		ends 1 ".size + .lost == $sent and .lost == $dropped"
	done
}

an_overflow_that_comes_last_is_counted() {
	for merge in 1 7; do
		start 8000 "$vdif" 80M
		send "merge=$merge" 0-6
		reaches $((sent = 7))
		overflow "$merge"
		ends 1 ".size + .lost == $sent and .lost > 0"
	done
}

what_overflowed_before_the_start_is_no_loss() {
	payload=8000 source=udp://$here,payload=8000,$plain sent=0
	start_capture "$source" --readers 1
	overflow 1
	kill -CONT "$capturer"
	start_record shot
	eventually socket_is_empty
	send 0@"$sent"-9
	ends 0 '.size == 10'
}

# is_deaf_to ADDRESS:PORT: another capture can listen there, and only that one gets the packets.
is_deaf_to() {
	local other=udp://$1,payload=100,$plain ring=$ring-other capturer

	mkdir -p other
	cd other
	start_capture "$other" --memory 1M
	packets "$other" 1000-1019
	kill -INT "$capturer"
	capture_ends 0 '.size == 2000'
	cd ..
}

it_listens_only_at_its_address() {
	start 100 "$plain"
	is_deaf_to "$net.2:4791"
	is_deaf_to "$net.1:4792"
	prints 1 'in use.*ss -ulpn' physbuf capture "$source" "$ring-second"
	send 0-19
	ends 0 '.size == 20'
}

ipv6_does_not_include_ipv4() {
	here='[::]:4791'
	start 100 "$plain"
	is_deaf_to 127.0.0.1:4791
	packets "udp://[::1]:4791,payload=100,$plain" 0-19
	ends 0 '.size == 20'
	prints 1 "this machine's address" physbuf capture "udp://192.0.2.1:1,payload=1,$plain" "$ring"
}

a_multicast_group_is_joined() {
	here=239.1.2.3:4791
	prints 1 'cannot join.*ip route add' physbuf capture "udp://$here,payload=1,$plain" "$ring"
	ip route add 239.0.0.0/8 dev lo src 127.0.0.1
	start 100 "$plain"
	is_deaf_to 239.1.2.4:4791
	is_deaf_to 127.0.0.1:4791

	# A second capture of the group takes another part of it.
	physbuf capture --json "${source%2}3" "$ring-second" >second &
	eventually physbuf top "$ring-second"
	send 0-19 match=3 0-29
	kill -INT $!
	wait $!
	jq -e '.size == 3000' second
	ends 0 '.size == 20'
}

mistakes_are_named() {
	prints 1 'needs payload=' physbuf capture "udp://$here" "$ring"
	prints 1 'no interface "absent"' \
		physbuf capture "udp://[fe80::1%absent]:1,payload=1,$plain" "$ring"
	source=udp://$here,payload=102,$plain
	prints 1 '102 bytes is no whole number of samples' \
		physbuf capture "$source" "$ring" --header datatype=ci16_le

	start_capture "$source" 2>said
	send size=1033 0-9
	eventually grep 'datagram of 1033 bytes.* 111;' said
	kill -INT "$capturer"
	capture_ends 1 '.error.message | contains("10 did not fit")'
}

cases=(a_rough_stream_is_put_in_order a_whole_stream_loses_nothing
	a_gap_is_published_without_more_packets a_restart_is_an_estimate
	a_stalled_reader_is_counted_to_the_byte an_overflow_is_counted_to_the_byte
	an_overflow_that_comes_last_is_counted what_overflowed_before_the_start_is_no_loss
	it_listens_only_at_its_address mistakes_are_named)
if [ -n "${OWN_NETWORK:-}" ]; then
	cases+=(ipv6_does_not_include_ipv4 a_multicast_group_is_joined)
else
	echo "\"unshare -rn ip link\" fails here, so multicast and wildcard addresses are not tested"
fi
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "udp: $case" isolated "$case"
done
summary
