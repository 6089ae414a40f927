#!/bin/bash
# PCI devices behind vfio-pci, uio_pci_generic and no driver, and a free-running card's stream from
# its position register to a recording.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

# device/calls.c and device/hda.h know these.
reservation="memmap=16M\$0x120000000"
hda=0000:00:05.0
cards=(0000:00:02.0 0000:00:03.0 0000:00:04.0 "$hda")
bridged=0000:01:01.0
machine=(
	-device 'edu,addr=2' -device 'e1000,addr=3,romfile=' -device 'e1000e,addr=4,romfile='
	-device 'ich9-intel-hda,addr=5' -device 'hda-duplex,audiodev=a,mixer=off'
	-audiodev 'alsa,id=a,in.dev=counter,out.dev=none,in.try-poll=off,in.mixing-engine=off,in.fixed-settings=off'
	-device 'pci-bridge,id=bridge,chassis_nr=1,addr=6,shpc=off' -device 'edu,bus=bridge,addr=1'
)
iommu=(-machine kernel-irqchip=split -device 'intel-iommu,intremap=on')

# The card takes about 4 seconds for a lap. So a loaded machine can delay a reader or the library's
# thread by 2 seconds, and nothing is lost.
lap=$((2 << 20))
part=$((lap / 16))

# The sound card's input is a file, which counts in 32-bit words. It lasts for a minute.
make_input() {
	perl -e 'print pack "V*", $_ << 16 .. ($_ << 16) + 65535 for 0 .. 127' >"$WORK/counter"
	export ALSA_CONFIG_PATH=$WORK/alsa.conf
	cat >"$ALSA_CONFIG_PATH" <<-EOF
		pcm.none { type null }
		pcm.counter { type file slave.pcm none file "/dev/null" infile "$WORK/counter" format raw }
	EOF
}

# bind DRIVER DEVICE...: "" is no driver.
bind() {
	local device

	export DRIVER=$1
	for device in "${@:2}"; do
		[ ! -e "/sys/bus/pci/devices/$device/driver" ] ||
			echo "$device" >"/sys/bus/pci/devices/$device/driver/unbind"
		echo "$DRIVER" >"/sys/bus/pci/devices/$device/driver_override"
		[ -z "$DRIVER" ] || echo "$device" >/sys/bus/pci/drivers_probe
	done
}

# card run|idle|close
card() {
	echo "$1" >&"$to_writer"
	read -r <&"$from_writer"
}

captured() {
	"$BUILD/tests/guest/device/hda-await" "$memory_spec" "$1"
}

published() {
	physbuf ls --json | jq '.rings[0].position'
}

# pause SECONDS: starting sleep could take longer than that.
pause() {
	! read -r -t "$1" <&"$from_writer"
}

recorded() {
	[ "$(stat -c %s shot.sigmf-data)" -ge "$1" ]
}

# readers JQ-CONDITION: holds for each of the two.
readers() {
	physbuf ls --json | jq -e "[.rings[0].readers[] | select($1)] | length == 2"
}

# Starts the writer, then a recorder and a second reader in processes of their own, then the card.
begin() {
	cd "$(mktemp -d)"
	trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait; physbuf rm --force hda || true' EXIT
	coproc { exec "$BUILD/tests/guest/device/hda-writer" "$memory_spec" "$list_spec"; }
	writer=$! to_writer=${COPROC[1]} from_writer=${COPROC[0]}
	read -r <&"$from_writer"
	physbuf record --json hda shot >record.json &
	recorder=$!
	physbuf verify --json --pattern counter32 hda >live.json &
	verifier=$!
	eventually readers true
	card run
	captured "$part"
}

finish_stream() {
	exec {to_writer}>&-
	wait "$writer"
}

# ends_with STATUS JQ-CONDITION: for the recorder. No reader has an unmarked jump or a wrong byte.
ends_with() {
	local status=0

	wait "$recorder" || status=$?
	wait "$verifier" || true
	physbuf verify --json --pattern counter32 shot.sigmf-meta >file.json || true
	cat record.json live.json file.json
	[ "$status" = "$1" ]
	jq -e --slurp ".[0] as \$record | .[2].size == \$record.size and .[2].lost == \$record.lost and
		(\$record | $2) and all(.[1:][]; .errors == 0)" record.json live.json file.json
}

# ends_whole SIZE: the recording is the start of the card's input, and has at least SIZE bytes.
ends_whole() {
	finish_stream
	ends_with 0 ".lost == 0 and .size >= $1"
	cmp -n "$(stat -c %s shot.sigmf-data)" shot.sigmf-data "$WORK/counter"
}

records_the_card() {
	begin
	captured $((lap + part))
	prints 0 "$hda: bound to $DRIVER; bus mastering is on" physbuf doctor --no-gpu
	ends_whole $((lap + part))
}

survives_a_short_stop() {
	local end

	begin
	kill -STOP "$writer"
	pause 0.5
	kill -CONT "$writer"
	end=$(($(published) + part))
	captured "$end"
	ends_whole "$end"
}

# At its greatest speed, the card would have overwritten what the readers have yet to read.
survives_an_idle_card() {
	begin
	kill -STOP "$recorder" "$verifier"
	pause 0.2
	card idle
	pause 3
	kill -CONT "$recorder" "$verifier"
	card run
	captured $((4 * part))
	ends_whole $((4 * part))
}

# Leaves the readers stopped, with data that is published and unread.
build_backlog() {
	eventually recorded 1
	kill -STOP "$recorder" "$verifier"
	eventually readers ".lag > $part"
	position=$(published)
}

# The readers wake first, so only the last sample's age can tell them that their data is gone.
marks_a_stop_of_several_laps() {
	local size

	begin
	build_backlog
	kill -STOP "$writer"
	captured $((position + 2 * lap + 4 * part))
	kill -CONT "$recorder" "$verifier"
	eventually readers ".lost > 0"
	size=$(stat -c %s shot.sigmf-data)
	kill -CONT "$writer"
	eventually recorded $((size + part))
	finish_stream
	ends_with 1 ".lost > $lap and (.writer_died | not)"
	grep -q physbuf:estimated shot.sigmf-meta
	[ "$(tail -c 4 shot.sigmf-data | od -An -tu4)" -gt $((2 * lap / 4)) ]
}

survives_a_killed_writer() {
	begin
	build_backlog
	kill -KILL "$writer"
	wait "$writer" || true
	kill -CONT "$recorder" "$verifier"
	ends_with 1 '.writer_died and .size > 0'
	prints 0 "$hda: bound to $DRIVER; bus mastering is off" physbuf doctor --no-gpu
}

# This card's position goes on moving, although nothing reaches memory.
ends_when_the_device_is_closed() {
	begin
	card close
	ends_with 1 '.size > 0 and .lost > 0'
	exec {to_writer}>&-
	wait "$writer" || [ $? = 1 ]
}

# With no driver, the card goes on, and overwrites what the readers have yet to read.
survives_a_card_that_outlives_its_writer() {
	begin
	build_backlog
	kill -KILL "$writer"
	captured $((position + lap))
	kill -CONT "$recorder" "$verifier"
	ends_with 1 '.writer_died and .size > 0 and .lost > 0'
}

streams() {
	check "$DRIVER: a card is recorded whole" records_the_card
	check "$DRIVER: a writer that stops for less than a lap loses nothing" survives_a_short_stop
	check "$DRIVER: an idle card loses nothing" survives_an_idle_card
	check "$DRIVER: a stop of several laps is marked" marks_a_stop_of_several_laps
	check "$DRIVER: a killed writer leaves a valid recording" survives_a_killed_writer
	check "$DRIVER: closing the device under a stream gives no wrong byte" \
		ends_when_the_device_is_closed
}

# rebinds_as_advised DRIVER
rebinds_as_advised() {
	local message

	modprobe pci-stub
	bind pci-stub "$hda"
	message=$("$BUILD/examples/vfio" "$hda" 2>&1 || true)
	[[ $message = *'bound to pci-stub'* ]]
	sh -ec "${message#*run as root: }"
	[ "$(basename "$(readlink "/sys/bus/pci/devices/$hda/driver")")" = "$1" ]
}

works_without_root() {
	chown 65534 /dev/vfio/[0-9]*
	prints 0 'card and back' unprivileged "$BUILD/examples/vfio" "${cards[0]}" 64K
}

set_up() {
	mkdir /mnt/huge
	mount -t hugetlbfs none /mnt/huge
	echo 8 >/proc/sys/vm/nr_hugepages
}

with_iommu() {
	set_up
	check "another driver's card is rebound as advised" rebinds_as_advised vfio-pci
	bind vfio-pci "${cards[@]}"
	criterion device/device --filter '@(any|bound|vfio)/*'
	criterion "$BUILD/tests/fault/fault-guest" --filter 'privileged/device*' --verbose
	check "a user with the group's node can do DMA" works_without_root
	check "Python drives a card" env PYTHONPATH="$BUILD/src/python" /usr/bin/python3 -B \
		"$TOP/tests/guest/device/edu.py" "${cards[0]}"
	check "info names the driver of a card that has no address" \
		prints 1 'vfio-pci; bus mastering is off.*VFIO has' physbuf info 4K --device "$hda"
	memory_spec=anon:$lap,name=hda-memory list_spec=anon:4K
	streams
}

without_iommu() {
	set_up
	check "another driver's card is rebound as advised" rebinds_as_advised uio_pci_generic
	bind uio_pci_generic "${cards[@]}" "$bridged"
	criterion device/device --filter '@(any|bound|sysfs)/*'
	criterion "$BUILD/tests/fault/fault-guest" --filter 'privileged/device*' --verbose
	check "info says that bus mastering is off" \
		prints 0 'bound to uio_pci_generic; bus mastering is off' physbuf info 4K --device "$hda"
	memory_spec=reserved:$lap@0x120000000,nonexclusive list_spec=reserved:4K@0x120800000
	streams

	bind '' "${cards[@]}" "$bridged"
	criterion device/device --filter '@(any|none|sysfs)/*'
	check "no driver: a card that outlives its writer gives no wrong byte" \
		survives_a_card_that_outlives_its_writer
}

make_input

# With two CPUs, QEMU has been seen to stop delivering timer interrupts to the second.
boot with_iommu --cpus 1 --timeout 900 --append "$reservation intel_iommu=on" \
	-- "${iommu[@]}" "${machine[@]}"
boot without_iommu --cpus 1 --timeout 900 --append "$reservation" -- "${machine[@]}"
