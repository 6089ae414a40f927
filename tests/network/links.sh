#!/bin/bash
# links.sh PHYSBUF DEVICE PEER [CASE...]: send and receive over a link that fails, between two
# network namespaces. Each case runs this script again in its own, and all run side by side.
set -uo pipefail
PATH=$PATH:/usr/sbin:/sbin
script=$(realpath "$0")
mapfile -t programs < <(realpath "${@:1:3}")
# shellcheck source=tests/network/helpers.sh
. "$(dirname "$0")/helpers.sh"

address=tcp://192.0.2.1:5555
megabyte=1000000

has_own_network() {
	[ "$(readlink "/proc/$1/ns/net")" != "$(readlink /proc/self/ns/net)" ]
}

# The receiving machine is the namespace of a process that only sleeps.
make_link() {
	start machine unshare -n sleep 300
	eventually has_own_network "${pids[machine]}"
	far=(nsenter -n -t "${pids[machine]}")
	ip link add name near type veth peer name far netns "${pids[machine]}"
	ip address add 192.0.2.1/24 dev near
	ip link set near up
	"${far[@]}" ip address add 192.0.2.2/24 dev far
	"${far[@]}" ip link set far up
	# Otherwise the kernel of a stopped receiver could take a whole window.
	"${far[@]}" tee /proc/sys/net/ipv4/tcp_rmem <<<'4096 131072 1048576'
}

# drop [MATCH]: each side drops those of the packets that reach it.
drop() {
	local table="table ip faults { chain in { type filter hook input priority 0; $* counter drop; }; }"

	nft "$table"
	"${far[@]}" nft "$table"
}

mend() {
	nft list table ip faults | grep 'counter packets [1-9]'
	nft delete table ip faults
	"${far[@]}" nft delete table ip faults
}

# write MEGABYTES
write() {
	for ((i = 0; i < $1; i++)); do
		echo write $megabyte
	done >&7
	total=$((${total:-0} + $1 * megabyte))
}

all_is_written() {
	eventually has_ring ".position == $total and all(.readers[]; .lag == 0)"
}

# begin [CONNECTIONS]: a stream whose first megabyte has reached the receiver.
begin() {
	make_link
	start_script 4M '' ''
	start_send
	start_far far --connections "${1:-1}" --memory 4M
	write 1
	has_got far $total
}

is_back() {
	eventually grep -q 'connected to .* again' far.err
}

# At the peak, and apart from rings and libraries. More than this has gone by, or waited.
memory_is_bounded() {
	for name; do
		awk '/^VmHWM/ { kb = $2 } /^Rss(File|Shmem)/ { kb -= $2 }
			END { print kb; exit kb > 60000 }' "/proc/${pids[$name]}/status"
	done
}

# finish JQ-TEST: the last megabyte arrives, and every other is intact or counted.
finish() {
	write 1
	has_got far $total
	memory_is_bounded send far
	end_input
	accounts_for far $total "$1"
}

a_cut_of_1_s_loses_nothing() {
	begin 4
	drop
	write 8
	sleep 1
	mend
	finish '.lost == 0'
	ends send 0
}

a_cut_of_20_s_is_an_exact_gap() {
	local mend_at

	begin
	drop
	mend_at=$((SECONDS + 20))
	write 100
	all_is_written
	grep -q 'fallen silent' send.err
	sleep $((mend_at > SECONDS ? mend_at - SECONDS : 0))
	mend
	is_back
	finish ".lost == 100 * $megabyte"
}

lost_packets_lose_nothing() {
	begin 4
	drop numgen inc mod 50 == 20
	write 10
	has_got far $total
	mend
	finish '.lost == 0'
}

a_stopped_receiver_is_left_behind() {
	begin
	signal STOP far
	write 100
	all_is_written
	signal CONT far
	is_back
	finish '.lost > 0'
}

a_waiting_receiver_is_not() {
	begin
	signal STOP far-record
	write 60
	sleep 12
	has_ring ".position < $total"
	signal CONT far-record
	finish '.lost == 0'
	[ ! -s send.err ]
}

a_stopped_sender_resumes() {
	begin
	signal STOP send
	eventually grep -q 'connection to .* broke' far.err
	sleep 6 # a handshake that times out is no wrong key
	signal CONT send
	is_back
	finish '.lost == 0'
	prints 1 '^0$' grep -c key far.err
}

a_stopped_writer_breaks_nothing() {
	begin
	kill -STOP "$writer"
	sleep 12
	kill -CONT "$writer"
	finish '.lost == 0'
	[ ! -s far.err ]
}

a_sender_that_is_killed_in_a_frame_tears_none() {
	make_link
	start_script 32M ,frames=8 ''
	start_send
	start_far far --memory 32M
	write 1
	has_got far $total
	# Some of the frame's messages arrive, and some never do.
	drop quota over 6 mbytes
	echo write 12000000 >&7
	total=$((total + 12000000))
	all_is_written
	sleep 2
	signal KILL send
	mend 2>/dev/null || true
	start_send
	is_back
	finish '.lost == 12000000'
}

a_killed_receiver_starts_anew() {
	begin
	signal KILL far
	ends far-record 1 '.writer_died'
	write 100
	all_is_written
	start_far new
	has_joined new
	write 1
	memory_is_bounded send
	end_input
	ends new 0 ".size == $megabyte"
	ends new-record 0
	device check new.sigmf-data <<<"0 $((total - megabyte))"
	ends send 1 '.unsent > 0'
}

a_silent_part_costs_only_its_share() {
	make_link
	start_script 4M '' ''
	start_send --scatter 2 --block 100000 --clear --allow 192.0.2.2
	for part in 0 1; do
		start "list$part" peer frames "$ring-$part" 100000
		start_receive $part --part $part --clear --connections 1 --memory 4M
	done
	write 1
	has_got 1 $((total / 2))
	signal STOP 1
	write 80
	all_is_written
	signal CONT 1
	eventually grep -q 'connected to .* again' 1.err
	write 1
	end_input
	ends 0 0 ".size == $total / 2"
	ends 1 1 ".size + .lost == $total / 2 and .lost % 100000 == 0"
	ends list0 0
	ends list1 0
}

another_machine_is_not_allowed() {
	make_link
	start_receive far --clear
	eventually grep -q "nothing answers at $address" far.err
	start_script 1M '' ''
	start_send --clear --allow 192.0.2.1 --allow 192.0.2.4/30
	ends far 1 '.error.code == "EACCES"'
	grep -q 'rejected a receiver at 192.0.2.2' send.err
}

ipv6_works_alike() {
	ip link set lo up
	address='tcp://[::]:5555'
	start_script 1M '' ''
	start_send --clear --allow ::/127 --allow 127.0.0.0/8
	address='tcp://[::1]:5555' start_far six --clear
	address=tcp://127.0.0.1:5555 start_far four --clear
	has_joined six four
	write 1
	end_input
	accounts_for six $total '.lost == 0'
	accounts_for four $total '.lost == 0'
}

if [ -n "${OWN_NETWORK:-}" ]; then
	check "links: $4" apart "$4"
	exit
fi
cases=(a_cut_of_20_s_is_an_exact_gap a_cut_of_1_s_loses_nothing lost_packets_lose_nothing
	a_stopped_receiver_is_left_behind a_waiting_receiver_is_not a_stopped_sender_resumes
	a_stopped_writer_breaks_nothing a_sender_that_is_killed_in_a_frame_tears_none
	a_killed_receiver_starts_anew a_silent_part_costs_only_its_share
	another_machine_is_not_allowed ipv6_works_alike)
[ $# -le 3 ] || cases=("${@:4}")
for case in "${cases[@]}"; do
	{ OWN_NETWORK=1 RESULTS=$RESULTS unshare -rn bash "$script" "${programs[@]}" "$case" ||
		record fail "links: $case did not run"; } >"$case.log" 2>&1 &
done
wait
cat ./*.log
summary
