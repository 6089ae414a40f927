#!/bin/bash
# loopback.sh PHYSBUF DEVICE PEER [CASE...]: send and receive, on loopback.
set -uo pipefail
# shellcheck source=tests/network/helpers.sh
. "$(dirname "$0")/helpers.sh"

host=127.$(($$ / 256 % 256)).$(($$ % 256)).1
address=tcp://$host:4792
clear=(--clear --allow 127.0.0.0/8)
dated=$'sample_rate=1e6\nstart_time=2026-03-01T12:00:00Z'
start_ns=1772366400000000000

# arrives_the_same STATUS SIZE OPTIONS HEADER: the script is standard input.
arrives_the_same() {
	start_script "${@:2}"
	start_record near
	start_send --receivers 2
	start_far one
	start_far two --connections 1 --memory "$2"
	cat >&7
	end_input
	record_ends "$1" '.size > 0'
	for name in send one two one-record two-record; do
		ends $name "$1" "{size, lost} == $(jq -c '{size, lost}' recorded)"
	done
	diff near.sigmf-meta one.sigmf-meta
	same_recording near one
	same_recording near two
}

packed_samples_arrive_the_same() {
	arrives_the_same 1 12M '' $'datatype=ri12_le\nfrequency=1e9\nnote=a "b"\n'"$dated" <<-E
		set gain=1 write 3000 drop 300 write 9000000 set frequency=2e9 write 3
		ahead 300 set note= write 600 set start_time=2026-03-01T13:00:00Z write 30000
		drop 30
	E
	grep -q 2026-03-01T13 one.sigmf-meta
}

an_estimate_stays_one() {
	arrives_the_same 1 1M '' "$dated" <<-E
		write 100 estimate 3000 write 300 set start_time=2026-03-01T14:00:00Z write 300
	E
	grep -q physbuf:estimated one.sigmf-meta
}

frames_arrive_the_same() {
	arrives_the_same 1 32M ,frames=4096 $'datatype=ci16_le\n'"$dated" <<-E
		time 5 write 4000 $(printf 'write 400 %.0s' {1..2500}) hole 800 time 70 write 9000000
		drop 40 ahead 100 set gain=2 ahead 5000000 set gain=3 time 90 write 6000000
		set gain=4 write 4 hole 8
	E
	grep -q 'gain.*3' one.sigmf-meta
}

# send_backlog SCRIPT OPTION...: the sender is stopped meanwhile, and then copies many frames at once.
send_backlog() {
	start_script 32M ,frames=8192 ''
	start_send "${clear[@]}" "${@:2}"
	start_far far --clear
	has_joined far
	printf 'write 10000 %.0s' {1..1000} >&7
	has_got far 10000000
	signal STOP send
	echo "$1" >&7
}

a_backlog_of_frames_arrives_intact() {
	local frames

	frames=$(printf 'write 10000 %.0s' {1..600})
	send_backlog "$frames hole 100 $frames ahead 50 set gain=2 $frames drop 7 $frames $frames"
	eventually has_ring '.position == 40000100'
	signal CONT send
	end_input
	accounts_for far 40000107 '.lost == 107'
}

a_backlog_of_frames_is_overrun() {
	send_backlog "$(printf 'write 10000 %.0s' {1..4000})" --lossy
	eventually has_ring '.position == 50000000'
	printf 'write 10000 %.0s' {1..5000} >&7
	signal CONT send
	end_input
	accounts_for far 100000000 '.lost > 0'
}

an_empty_stream_ends() {
	address=ipc://$PWD/socket
	start_script 1M '' ''
	start_send
	end_input
	start_far far
	ends send 0 '.size == 0'
	ends far 0 '.size == 0'
}

# start_parts BLOCK PART...: a receiver for each, and a reader that lists its frames.
start_parts() {
	for part in "${@:2}"; do
		start "list$part" peer frames "$ring-$part" "$1"
		start_receive "$part" --part "$part" --connections 2 --memory 4M
	done
}

blocks_are_scattered() {
	start_script 1M '' "$dated"
	start_send --scatter 4 --block 10000
	prints 1 'scatters to 4 parts; give --part a number from 0 to 3' \
		physbuf receive "$address" "$ring-x"
	start_parts 10000 0 1 2 3
	echo write 5000 set gain=1 write 395000 >&7
	has_got 3 100000
	signal KILL 3
	eventually grep -q 'receiver has left' send.err
	echo write 400000 drop 25000 write 175000 >&7
	end_input

	ends send 1 '.unsent == 150000 and .lost == 25000'
	ends 0 1 '.size == 240000 and .lost == 10000'
	ends 2 1 '.size == 245000 and .lost == 5000'
	for part in 0 1 2; do
		ends list$part 0
	done
	for block in {0..99}; do
		if ((block == 82)); then
			echo "82 $((start_ns + 825000000)) 5000"
		elif ((block / 2 != 40 && (block % 4 != 3 || block < 40))); then
			echo "$block $((start_ns + block * 10000000)) 10000"
		fi
	done >expected
	eventually grep -q '^39 ' list3.out
	sort -n list?.out | cut -d ' ' -f 1-3 | diff - expected
	awk '$1 % 4 != substr(FILENAME, 5, 1) { exit 1 }' list?.out
}

frames_are_scattered() {
	start_writer device camera "$ring"
	start near peer frames "$ring"
	prints 1 'has frames.*leave out --block' physbuf send --scatter 4 --block 6 "$ring" "$address"
	start_send --scatter 4
	start_parts 0 0 1 2 3
	eventually has_readers 2
	end_input
	for name in near list{0..3}; do
		ends "$name" 0
	done
	for part in 0 1 2 3; do
		awk "(NR - 1) % 4 == $part" near.out | diff - "list$part.out"
	done
	wait
	[ "$(jq -s 'map(.lost) | add' {0..3}.out)" = "$(tail -n 1 said | cut -d ' ' -f 2)" ]
}

# Frame k is 100 + k bytes long, and has the time k ms.
write_frames() {
	for ((k = $1; k < $2; k++)); do
		echo time $k write $((100 + k))
	done >&7
}

a_killed_receiver_costs_only_its_own_frames() {
	start_script 1M ,frames=16 ''
	start_send --scatter 4
	start_parts 0 0 1 2 3
	write_frames 0 40
	eventually grep -q ' 138 ' list2.out
	signal KILL 2
	eventually grep -q 'receiver has left' send.err
	write_frames 40 100
	end_input

	ends send 1 '.unsent == ([range(142; 200; 4)] | add) and .lost == 0'
	for part in 0 1 3; do
		ends $part 0 '.lost == 0'
		ends list$part 0
	done
	for part in 0 1 2 3; do
		for ((k = part; k < (part == 2 ? 40 : 100); k += 4)); do
			echo "$((start_ns + (250 + k) * 1000000)) $((100 + k))"
		done | diff - <(cut -d ' ' -f 2,3 list$part.out)
	done
}

a_late_receiver_gets_the_header_in_force() {
	start_script 1M '' $'gain=1\n'"$dated"
	start_send
	start_far early
	echo write 1000 set gain=2 set start_time=2026-03-01T12:00:10Z write 2000 drop 500 write 500 >&7
	has_got early 4000
	start values peer header "$ring-late" gain
	start_receive late
	has_joined late
	ring_is "$ring-late" '.position == 0'
	echo write 1000 >&7
	end_input
	ends late 0 '.size == 1000 and .lost == 0'
	ends values 0
	[ "$(cat values.out)" = "2 $((start_ns + 10003000000))" ]
}

a_running_ring_is_not_held_until_a_receiver_comes() {
	start_script 1M '' ''
	echo write 1000 >&7
	eventually has_ring '.position == 1000'
	start_send
	printf 'write 500000 %.0s' {1..20} >&7
	eventually has_ring '.position == 10001000 and .readers[0].lag == 0'
	start_far far
	has_joined far
	echo write 1000 >&7
	end_input
	ends far 0 '.size == 1000'
	ends send 0 '.size == 1000'
	ends far-record 0
	device check far.sigmf-data <<<'0 10001000'
}

# restart_sender OPTION...: it is away for 3,000 bytes and two updates.
restart_sender() {
	start_script 1M '' $'gain=1\nold=1\n'"$dated"
	start_record near
	start_send
	start_far far
	echo write 1000 >&7
	has_got far 1000
	signal KILL send
	echo set gain=2 write 1000 set old= write 2000 >&7
	eventually has_ring '.position == 4000'
	start_send "$@"
	eventually grep -q 'connected to .* again' far.err
	echo write 1000 >&7
	end_input
	ends send 0
	record_ends 0 '.size == 5000'
}

a_new_sender_resumes_after_an_exact_gap() {
	restart_sender
	accounts_for far 5000 '.lost == 3000'
	jq -e '.captures[1] | .["core:datetime"] == "2026-03-01T12:00:00.004Z" and
		(.["physbuf:update"] | startswith("gain=2\nold=\n"))' far.sigmf-meta
}

a_new_sender_of_the_oldest_repeats_nothing() {
	restart_sender --oldest
	accounts_for far 5000 '.lost == 0'
	cmp near.sigmf-data far.sigmf-data
}

# miss_an_estimate SCRIPT: that is what is written once a new sender is there.
miss_an_estimate() {
	start_script 1M '' "$dated"
	start_send
	start_far far
	echo write 1000 >&7
	has_got far 1000
	signal KILL send
	echo write 1000 estimate 500 write 1000 >&7
	eventually has_ring '.position == 3000'
	start_send
	eventually grep -q 'connected to .* again' far.err
	echo "$1" >&7
	end_input
	ends far 1 '.lost == 2500'
	ends far-record 1
	jq -e '.captures[1]["physbuf:estimated"]' far.sigmf-meta
}

a_missed_estimate_stays_one() {
	miss_an_estimate 'write 1000'
}

a_missed_estimate_stays_one_at_the_end() {
	miss_an_estimate ''
}

a_new_sender_of_the_oldest_deals_no_frame_twice() {
	start_script 1M ,frames=64 ''
	start_send --scatter 2
	start_parts 0 0 1
	echo write 100 write 200 write 300 write 400 >&7
	has_got 0 400
	has_got 1 600
	signal KILL send
	# The ring's oldest frame is now the second, so the turns fall the other way.
	echo write $((2 ** 20 - 900)) >&7
	eventually has_ring '.position > 1000'
	start_send --scatter 2 --oldest
	end_input
	ends list0 0
	ends list1 0
	[ "$(cut -d ' ' -f 3 list?.out | sort -n | xargs)" = "100 200 300 400 $((2 ** 20 - 900))" ]
}

a_receiver_that_ends_while_cut_off_fails() {
	start_script 1M '' ''
	start_send
	start_far far
	has_joined far
	signal KILL send
	eventually grep -q 'connection to .* broke' far.err
	signal TERM far
	ends far 1 '.lost == 0'
	grep -q 'not known how much' far.err
	ends far-record 0
}

# leave_early SIGNAL: the only receiver has the first 1,000 bytes, and then gets that signal.
leave_early() {
	start_script 1M '' ''
	start_send
	start_far far
	echo write 1000 >&7
	has_got far 1000
	signal "$1" far
}

a_receiver_that_leaves_with_everything_is_no_failure() {
	leave_early TERM
	ends far 0
	end_input
	ends send 0
}

data_that_no_receiver_confirms_is_a_failure() {
	leave_early STOP
	echo write 1000 >&7
	eventually has_ring '.readers[0].position == 2000'
	end_input
	signal KILL far
	ends send 1
	grep -Eq 'may not have arrived|went to no receiver' send.err
}

a_dead_writer_ends_the_far_stream() {
	start_script 1M '' ''
	start_send
	start_far far
	echo write 1000 >&7
	has_got far 1000
	kill -KILL "$writer"
	ends send 1 .writer_died
	accounts_for far 1000 .writer_died
}

another_ring_is_not_taken_for_the_same() {
	start_script 1M '' ''
	start_send
	start_far far
	echo write 1000 >&7
	has_got far 1000
	signal KILL send
	end_input
	physbuf rm "$ring"
	start_script 1M '' ''
	start_send
	echo write 5000 >&7
	accounts_for far 1000 .writer_died
	grep -q 'now has another ring' far.err
	start_far new
	end_input
	accounts_for new 5000 '.lost == 0'
}

# A stopped reader stalls the receiver, which stays connected.
stall() {
	start_script 8M '' ''
	start_send "${clear[@]}" "${@:2}"
	start_far far --clear --connections 1 --memory 1M ${1:+"$1"}
	has_joined far
	signal STOP far-record
	printf 'write 1000000 %.0s' {1..48} >&7
}

a_receiver_holds_the_writer_back() {
	stall ''
	eventually has_ring '.readers[0].lag > 7000000 and .position > 30000000'
	has_ring '.position < 48000000'
	signal CONT far-record
	end_input
	accounts_for far 48000000 '.lost == 0'
}

a_lossy_receiver_does_not() {
	stall --lossy
	end_input
	signal CONT far-record
	accounts_for far 48000000 '.lost > 0'
	ends send 1 ".unsent == $(jq .lost far.out)"
}

# The sender reads a record of more than half the ring in parts.
record=819200

a_lossy_receiver_skips_whole_records() {
	start_script 1M '' shape=$record
	start_send "${clear[@]}"
	start_far far --clear --connections 1 --memory 1M --lossy
	has_joined far
	signal STOP far-record
	printf 'set gain=%d write 147456 drop 1 ' {1..250} >&7
	eventually has_ring '.readers[0].position == 36864000'
	signal CONT far-record
	end_input
	accounts_for far 36864250 ".lost > 250 and .size % $record == 0"
}

# Any other sink of the pump has the start of the first record, and the rest of a later one.
an_overrun_shifts_no_record() {
	start_script 1M '' shape=$record
	start_send --lossy
	start_far far --memory 4M
	start near physbuf record --json --lossy "$ring" near
	has_joined far
	eventually has_readers 2
	echo write 300000 >&7
	eventually has_ring 'all(.readers[]; .position == 300000)'
	signal STOP send
	signal STOP near
	printf 'write 102400 %.0s' {1..24} >&7
	eventually has_ring ".position == 3 * $record + 300000"
	signal CONT send
	signal CONT near
	eventually has_ring 'all(.readers[]; .lag == 0)'
	echo write $((record - 300000)) >&7
	end_input
	ends near 1 ".size == 2 * $record"
	is_intact near 1
	accounts_for far $((4 * record)) ".size == $record"
	ends send 1 ".size + .lost + .unsent == 4 * $record"
}

# A batch holds 1,024 pieces, so the first record takes two, and the receiver gets only one.
a_break_inside_a_record_shifts_no_other() {
	start_script 64K '' $'shape=40000\n'"$dated"
	start_send
	start_far far --memory 64K
	has_joined far
	printf 'drop 1 write 1 %.0s' {1..1500} >&7
	has_got far 2048
	signal KILL send
	echo write 38500 >&7
	eventually has_ring '.position == 40000'
	start_send
	eventually grep -q 'connected to .* again' far.err
	echo set gain=2 write 1000 drop 7 write 24 drop 3 write 38976 write 40000 >&7
	end_input
	accounts_for far 121510 '.size == 80000'
	jq -e '.captures[-1] | [.["core:sample_start", "core:global_index", "core:datetime"]] ==
		[1024, 42534, "2026-03-01T12:00:00.042534Z"] and
		(.["physbuf:update"] | startswith("gain=2\n"))' far.sigmf-meta
}

# The ring has forgotten the first updates by then, so the new sender cuts its batches elsewhere.
a_new_sender_of_the_oldest_completes_a_record() {
	start_script 64K '' shape=40000
	start_send
	start_far far --memory 64K
	has_joined far
	printf 'set gain=%d write 1 ' {1..1100} >&7
	has_got far 1024
	eventually has_ring '.position == 1100'
	signal KILL send
	start_send --oldest
	eventually grep -q 'connected to .* again' far.err
	echo write 38900 write 40000 >&7
	end_input
	accounts_for far 80000 '.lost == 0'
}

an_overrun_sender_sends_no_torn_block() {
	start_writer device card "$ring" 48000000 ''
	start_send --lossy "${clear[@]}"
	start_far far --clear --connections 1 --memory 1M
	has_joined far
	signal STOP far-record
	end_input
	signal CONT far-record
	accounts_for far 48000000 '.lost > 0'
}

an_exceeded_lead_is_a_gap() {
	start_script 64K ,writer=card,lead=4K ''
	start_send
	start_far far
	has_joined far
	echo dma 4096 publish 4096 >&7
	eventually has_ring '.readers[0].position == 4096'
	signal STOP send
	echo dma 4096 publish 4096 dma 65536 >&7
	eventually has_ring '.position == 8192'
	signal CONT send
	eventually has_ring '.readers[0].position == 8192'
	echo publish 65536 dma 4096 publish 4096 >&7
	end_input
	accounts_for far 77824 '.lost >= 4096'
	grep -q 'exceeded its lead' send.err
}

# gets_nothing REGEX OPTION...
gets_nothing() {
	prints 1 "$1" physbuf receive --readers 0 "$address" "$ring-x" "${@:2}"
	prints 1 . physbuf top "$ring-x"
}

only_the_key_admits() {
	rm -r config
	start_script 1M '' secret=1
	start_send
	grep -q "created the key $PWD/config/physbuf/key; copy it" send.err
	[ "$(stat -c %a config/physbuf{,/key} | xargs)" = '700 600' ]
	[ "$(ls config/physbuf)" = key ]

	XDG_CONFIG_HOME=$PWD/empty gets_nothing 'cannot open the key.*copy the sending'
	install -m 600 <(printf '%064d\n' 123456) other
	gets_nothing 'it has another key' --key other
	gets_nothing 'it encrypts' --clear
	prints 0 '^denied' peer stranger "$address" config/physbuf/key
	grep -q 'rejected a receiver at 127.*does not hold the key' send.err

	install -m 640 config/physbuf/key 'my key'
	gets_nothing "mode is 0640; run: chmod 600 'my key'" --key 'my key'
	prints 1 'chmod 600' physbuf send --key 'my key' "$ring" "$address"
	chmod 600 'my key'
	head -c 63 config/physbuf/key >other
	gets_nothing 'is not a key' --key other
	printf '\xef\xbb\xbf%s \r\n\r\n' "$(tr a-f A-F <config/physbuf/key)" >'my key'
	start_far far --key 'my key'
	echo write 1000 >&7
	end_input
	accounts_for far 1000 '.lost == 0'
}

# tap_wire [--clear --allow PREFIX]: leaves what the sender sent in the file "wire".
tap_wire() {
	seq -f 'sample %g' 20000 >samples
	start replay physbuf replay --header secret=header samples "$ring"
	start_send --wait "$@"
	start tap peer tap "tcp://$host:4793" "$address" wire
	address=tcp://$host:4793 start_far far --connections 1 "${@:1:1}"
	for name in replay send tap far far-record; do
		ends $name 0
	done
	cmp samples far.sigmf-data
	rm far.*
	[ "$(stat -c %s wire)" -gt "$(stat -c %s samples)" ]
}

the_wire_is_encrypted() {
	tap_wire
	prints 1 '^0$' grep -ac -e 'sample 1' -e secret wire
	tap_wire "${clear[@]}"
	grep -aq 'sample 19999' wire
}

# The writer and the reader do no more than copy, so encryption is the slowest step anywhere.
encryption_is_blamed_when_it_is_the_limit() {
	head -c 4M /dev/zero >zeros
	start replay physbuf replay --loop zeros "$ring"
	start_send --wait
	start_receive far --connections 1 --readers 0
	eventually grep -q 'encryption is holding.*--connections than 1.*--clear' send.err
}

encryption_is_not_blamed_for_a_slow_reader() {
	start_script 8M '' ''
	start_send
	start_far far --connections 1 --memory 1M
	has_joined far
	signal STOP far-record
	printf 'write 1000000 %.0s' {1..36} >&7
	eventually has_ring '.readers[0].lag > 0 and .position > 30000000'
	sleep 2 # longer than the sender's period
	signal CONT far-record
	end_input
	ends send 0
	prints 1 '^0$' grep -c encryption send.err
}

only_allowed_addresses_are_admitted() {
	start_script 1M '' ''
	start_send --clear --allow 127.0.0.2/31 --allow ::1
	gets_nothing 'allow' --clear
	gets_nothing 'or uses --clear'
	grep -q 'rejected a receiver at 127.0.0.1, as no --allow' send.err
	address="tcp://127.0.0.3:0;$host:4792" start_far far --clear
	end_input
	ends far 0
}

a_faulty_sender_is_rejected() {
	while read -r fault status regex; do
		start peer peer sender "$address" "$fault"
		prints "$status" "$regex" physbuf receive --json --clear --connections 1 \
			--readers "$([ "$fault" = flood ] && echo 1 || echo 0)" "$address" "$ring"
		signal KILL peer
	done <<-'E'
		none 0 "size": 8,
		version 1 speaks version 2 .* version 1
		short 1 too long|too short
		nul 1 has a NUL
		text 1 header is not valid.*\\x1b
		sample 1 larger than 256 MiB
		frame 1 frame or record of 1099511627776 bytes.*Until then, 4 bytes
		backwards 1 goes backwards
		far 1 starts inside a sample
		split 1 starts inside a sample
		data 1 data of the wrong size
		type 1 datatype
		flood 1 more than its window
	E
	[ ! -e chosen ]
}

a_faulty_receiver_is_rejected() {
	start_script 1M '' ''
	start_send "${clear[@]}"
	for fault in version:1 part:2 stream:3 {short,unknown,batch,none,many,index,frames,twice,ack}:5; do
		prints 0 "^rejected ${fault#*:}" peer receiver "$address" "${fault%:*}"
	done
	start_far far --clear
	echo write 1000 >&7
	end_input
	accounts_for far 1000 '.lost == 0'
}

mistakes_are_named() {
	for wrong in "$host:4792" "tcp://$host" "tcp://$host:"{\*,65536} "udp://$host:4792" ipc://; do
		prints 2 'is no address' physbuf send "$ring" "$wrong"
	done
	prints 2 'add the receivers' physbuf send --clear "$ring" "$address"
	prints 1 'no address or prefix' physbuf send --clear --allow 127.0.0.0/33 "$ring" "$address"
	prints 1 'cannot listen at' physbuf send --wait "$ring" "ipc://$PWD/absent/socket"
	echo mine >file
	prints 1 'is no socket' physbuf send "$ring" "ipc://$PWD/file"
	[ "$(cat file)" = mine ]

	start_script 1M '' datatype=ci16_le
	prints 1 'give --block' physbuf send --scatter 2 "$ring" "$address"
	prints 1 'would cut a sample' physbuf send --scatter 2 --block 6 "$ring" "$address"
	start_send
	eventually prints 1 'does not scatter' physbuf receive --part 0 "$address" "$ring-x"
	prints 1 'stop what listens there' physbuf send "$ring" "$address"
}

an_update_after_its_bytes_were_sent_is_a_failure() {
	start_script 1M '' frequency=1
	start_send
	start_far one
	echo write 300 >&7
	has_got one 300
	echo ahead -100 set frequency=2 write 100 >&7
	end_input
	ends send 1 '.size == 400 and .lost == 0 and .outdated_header == 100'
	grep 'up to 100 bytes were taken under an outdated header' send.err
}

both_ends_show_progress() {
	start_script 1M '' ''
	start send on_terminal "physbuf send $ring $address"
	eventually grep -q 'waiting for receivers.* 0 of 1' send.out
	start far on_terminal "physbuf receive --readers 0 $address $ring-far"
	echo write 2048 drop 1024 write 2048 >&7
	eventually grep -q '4 KiB at .*, 1 KiB lost' send.out
	eventually grep -q '4 KiB at .*, 1 KiB lost' far.out
	end_input
	ends far 1
}

a_signal_ends_the_stream_cleanly() {
	start_receive alone
	eventually grep -Eq '^Threads:.([2-9]|..)' "/proc/${pids[alone]}/status"
	signal INT alone
	ends alone 1 '.error.code == "EINTR"'
	start_script 1M '' ''
	start_send --receivers 2
	start_far one
	start_far two
	echo write 1000 >&7
	has_got one 1000
	signal TERM one
	accounts_for one 1000 '.writer_died == false'
	signal INT send
	accounts_for two 1000 '.writer_died == false'
	ends send 0
}

cases=(packed_samples_arrive_the_same frames_arrive_the_same an_estimate_stays_one
	a_backlog_of_frames_arrives_intact a_backlog_of_frames_is_overrun
	an_empty_stream_ends blocks_are_scattered frames_are_scattered
	a_killed_receiver_costs_only_its_own_frames a_late_receiver_gets_the_header_in_force
	a_running_ring_is_not_held_until_a_receiver_comes a_new_sender_resumes_after_an_exact_gap
	a_missed_estimate_stays_one a_missed_estimate_stays_one_at_the_end
	a_new_sender_of_the_oldest_repeats_nothing a_new_sender_of_the_oldest_deals_no_frame_twice
	a_receiver_that_ends_while_cut_off_fails a_receiver_that_leaves_with_everything_is_no_failure
	data_that_no_receiver_confirms_is_a_failure a_dead_writer_ends_the_far_stream
	another_ring_is_not_taken_for_the_same a_receiver_holds_the_writer_back
	a_lossy_receiver_does_not a_lossy_receiver_skips_whole_records an_overrun_shifts_no_record
	a_break_inside_a_record_shifts_no_other an_overrun_sender_sends_no_torn_block
	a_new_sender_of_the_oldest_completes_a_record an_exceeded_lead_is_a_gap
	only_the_key_admits the_wire_is_encrypted only_allowed_addresses_are_admitted
	encryption_is_blamed_when_it_is_the_limit encryption_is_not_blamed_for_a_slow_reader
	a_faulty_sender_is_rejected a_faulty_receiver_is_rejected mistakes_are_named
	an_update_after_its_bytes_were_sent_is_a_failure both_ends_show_progress
	a_signal_ends_the_stream_cleanly)
[ $# -le 3 ] || cases=("${@:4}")
for case in "${cases[@]}"; do
	check "loopback: $case" apart "$case"
done
summary
