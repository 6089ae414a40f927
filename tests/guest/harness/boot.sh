# shellcheck shell=bash
# Sourced first by every scenario. tests/README.md describes what it offers.
set -eEu

harness=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
scenario=$(basename "$0" .sh)
TOP=$(realpath "$harness/../../..")
BUILD=$(realpath "${BUILD:-$TOP/build}")
WORK=$(realpath "$(mktemp -d -t physbuf-guest.XXXXXX)")
PATH=$BUILD/tests/guest:$PATH:/usr/sbin:/sbin
caller_results=${RESULTS:-/dev/null}
RESULTS=$WORK/results
export TOP BUILD WORK RESULTS
chmod 755 "$WORK"
: >"$RESULTS"

# shellcheck source=scripts/tally.sh
. "$TOP/scripts/tally.sh"
# shellcheck source=tests/guest/harness/inside.sh
. "$harness/inside.sh"

# Emulation makes the kernel's self-tests and hardening cost seconds. With norandmaps QEMU reuses
# its translation of a program from one run to the next.
quick_boot='quiet panic=-1 oops=panic mitigations=off cryptomgr.notests init_on_alloc=0'
quick_boot+=' rodata=off norandmaps'

qemu_pid=
server_pid=

stop_guest() {
	[ -z "$qemu_pid" ] || kill "$qemu_pid" 2>/dev/null || true
	[ -z "$server_pid" ] || kill -- "-$server_pid" 2>/dev/null || true
	wait ${qemu_pid:+"$qemu_pid"} ${server_pid:+"$server_pid"} 2>/dev/null || true
	qemu_pid='' server_pid=''
}

finish() {
	local status=$?

	trap - ERR
	[ -z "$qemu_pid$server_pid" ] || stop_guest
	[ "$status" = 0 ] || record_status "$status" "$scenario: the script stopped early"
	cat "$RESULTS" >>"$caller_results"
	summary && status=0 || status=1
	rm -rf "$WORK"
	exit "$status"
}
trap finish EXIT
trap 'exit 1' INT TERM
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

# spawn COMMAND...: for "outside spawn ...". Starts COMMAND, which runs until the guest exits.
spawn() {
	"$@" >>"$GUEST_JOB/spawned" 2>&1 </dev/null &
}

# Runs each line that the guest sends as a command, and answers with its status.
serve_guest() {
	local request

	set +e
	trap - ERR
	while read -r request; do
		(
			set -e
			eval "$request"
		) >"$GUEST_JOB/reply" 2>&1 </dev/null
		echo $?
	done <>"$GUEST_JOB/port.out" 1<>"$GUEST_JOB/port.in"
}

# The guest's RAM is a file with no name, so that nothing is left however the scenario ends.
open_ram() {
	local directory=/dev/shm file

	[ "$(df --output=avail -B1G "$directory" | tail -n 1)" -ge 4 ] || directory=$WORK
	file=$(mktemp -p "$directory")
	exec {ram}<>"$file"
	rm "$file"
	export GUEST_RAM=/proc/$BASHPID/fd/$ram
	truncate -s "$1" "$GUEST_RAM"
}

# The guest gets every function, and the variables that the scenario has set.
write_main() {
	local name

	{
		declare -f
		declare -p TOP BUILD WORK RESULTS GUEST_JOB GUEST_DISK
		for name in $(compgen -v | grep -vxF "$harness_variables"); do
			declare -p "$name"
		done
	} >"$GUEST_JOB/main"
}

write_initramfs() {
	mkdir -p "$GUEST_JOB/initramfs/boot"
	cp "$harness/init" "$GUEST_JOB/initramfs/"
	printf '%s=%q\n' system "$system" top "$TOP" build "$BUILD" work "$WORK" job "$GUEST_JOB" \
		modules "$files/kernel/usr/lib/modules" >"$GUEST_JOB/initramfs/boot/config"
	{
		cat "$files/initramfs.cpio"
		(cd "$GUEST_JOB/initramfs" && find . | cpio --quiet -o -H newc -R 0:0)
	} >"$GUEST_JOB/initramfs.cpio"
}

machine_amd64() {
	local low=$((memory < 0xb0000000 ? memory : 0x80000000))

	system=
	# QEMU would emulate "rep movsb" a byte at a time.
	qemu=(qemu-system-x86_64 -machine 'q35,sata=off,smbus=off,i8042=off'
		-cpu 'max,la57=off,erms=off,smap=off' -kernel "$files/$kernel")
	append="console=ttyS0 no_timer_check tsc=reliable $append"
	export GUEST_RAM_MAP="0:$low 0x100000000:$((memory - low))"
}

# RAM is one bank at 1 GiB. The device tree must be dumped from the same configuration that boots.
machine_arm() {
	local tree=$GUEST_JOB/tree

	system=$files/root
	"${qemu[@]}" -smp "$cpus" -m "${memory}B" -nodefaults -display none \
		-machine "dumpdtb=$tree.qemu" 2>/dev/null
	dtc -q -I dtb -O dts "$tree.qemu" | cat - "$harness/arm.dtsi" <(echo "$nodes") |
		dtc -q -O dtb -o "$tree"
	qemu+=(-kernel "$files/vmlinuz" -dtb "$tree")
	append="console=ttyAMA0 nokaslr $append"
	export GUEST_RAM_MAP=0x40000000:$memory
}

machine_arm64() {
	qemu=(qemu-system-aarch64 -machine virt -cpu cortex-a72)
	machine_arm
}

machine_armhf() {
	qemu=(qemu-system-arm -machine virt -cpu cortex-a15)
	machine_arm
}

add_disk() {
	truncate -s 2G "$GUEST_JOB/disk"
	mkfs.ext4 -q -O ^has_journal -E nodiscard,lazy_itable_init=1 "$GUEST_JOB/disk"
	qemu+=(-drive "file=$GUEST_JOB/disk,format=raw,if=none,id=disk,cache=unsafe"
		-device 'virtio-blk-pci,drive=disk,addr=0x1d')
}

# The harness's devices sit in the last slots, and leave the first ones to the scenario.
run_qemu() {
	local share=local,security_model=none,multidevs=remap

	mkfifo "$GUEST_JOB"/port.{in,out}
	set -m # its own process group, which includes whatever it spawns
	serve_guest &
	server_pid=$!
	set +m
	timeout --foreground "$limit" "${qemu[@]}" -accel tcg -smp "$cpus" -m "${memory}B" \
		-nodefaults -display none -no-reboot -serial "file:$GUEST_JOB/console" \
		-object "memory-backend-file,id=ram,size=$memory,mem-path=$GUEST_RAM,share=on" \
		-machine memory-backend=ram \
		-initrd "$GUEST_JOB/initramfs.cpio" -append "$quick_boot $append" "$@" \
		-fsdev "$share,id=host,path=/,readonly=on" -fsdev "$share,id=work,path=$WORK" \
		-device virtio-9p-pci,fsdev=host,mount_tag=host,addr=0x1e.0,multifunction=on \
		-device virtio-9p-pci,fsdev=work,mount_tag=work,addr=0x1e.1 \
		-device virtio-serial-pci,max_ports=2,addr=0x1e.2 \
		-chardev "pipe,id=port,path=$GUEST_JOB/port" -device virtserialport,chardev=port &
	qemu_pid=$!
	wait "$qemu_pid" || echo "QEMU ended with status $? (124: out of time after $limit s)"
	qemu_pid=
	stop_guest
}

# boot FUNCTION [OPTION...] [-- QEMU-ARGUMENT...]
boot() {
	GUEST_JOB=$(mktemp -d "$WORK/boot.XXXXXX") GUEST_DISK=
	export GUEST_JOB GUEST_DISK
	chmod 777 "$GUEST_JOB"
	write_main

	local body=$1 append='' memory=$default_memory cpus=2 limit=300 kernel=vmlinux
	local series=${GUEST_KERNEL:-} nodes='' files system qemu ram
	shift
	while [ $# != 0 ]; do
		case $1 in
		--append) append="$append $2" && shift ;;
		--memory) memory=$2 && shift ;;
		--kernel) series=$2 && shift ;;
		--tree) nodes=$2 && shift ;;
		--cpus) cpus=$2 && shift ;;
		--timeout) limit=$2 && shift ;;
		--disk) GUEST_DISK=/mnt/disk ;;
		--compressed) kernel=vmlinuz ;;
		--) shift && break ;;
		*) echo "boot: unknown option $1" >&2 && return 2 ;;
		esac
		shift
	done
	echo "GUEST_DISK=$GUEST_DISK; run_inside $body" >>"$GUEST_JOB/main"

	memory=$(numfmt --from=iec "$memory")
	files=$(realpath "$("$harness/fetch" "$guest_arch" "$series")")
	open_ram "$memory"
	"machine_$guest_arch"
	[ -z "$GUEST_DISK" ] || add_disk
	write_initramfs
	run_qemu "$@"
	exec {ram}>&-
	rm -f "$GUEST_JOB"/{disk,initramfs.cpio}

	cat "$GUEST_JOB"/{log,spawned} 2>/dev/null || true
	if [ ! -f "$GUEST_JOB/finished" ]; then
		tail -n 30 "$GUEST_JOB/console" || true
		record fail "$scenario: $body did not run to its end"
	fi
}

guest_arch=amd64
default_memory=6G
if [[ $scenario = arm64-* || $scenario = armhf-* ]]; then
	guest_arch=${scenario%%-*}
	default_memory=2G
	BUILD=$BUILD/$guest_arch # PATH keeps this machine's guest-ram, for the outside
	"$harness/cross" "$guest_arch" "$BUILD"
fi

harness_variables=$(compgen -v && printf '%s\n' harness_variables FUNCNAME PIPESTATUS BASH_REMATCH)
