#!/bin/bash
# shellcheck disable=SC2016 # the dollars are for the shell on the machine
# From a bare machine to a card that writes to an ordinary user's buffer, under real systemd and
# udev, with only the commands that physbuf reserve prints and the files in physbuf-deploy(7).
# The steps of physbuf-tutorial(7) that need such a machine run here too.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/cli/common.sh
. "$TOP/tests/cli/common.sh"

card=0000:00:02.0
vfio_card=0000:00:03.0
tutorial_card=0000:00:04.0
machine=(-machine kernel-irqchip=split -device 'intel-iommu,intremap=on'
	-device 'edu,addr=2,dma_mask=0xffffffffffffffff' -device 'edu,addr=3,dma_mask=0xffffffffffffffff'
	-object "memory-backend-file,id=bar,size=4K,share=on,mem-path=$WORK/bar"
	-device 'ivshmem-plain,memdev=bar,addr=4')

# Here the tutorial's memory is smaller, and its card is slower and has its registers in BAR 2.
fitted="s/reserve 1G/reserve 100M/; s/size=1G/size=64M/; s/size 10M/size 2M/
	s/rate=.1G./rate='8M'/; s/(resource|bar\()0/\12/; s/0000:17:00.0/$tutorial_card/"

# from_manual PATH: the literal block of physbuf-deploy(7) whose first line is "# PATH".
from_manual() {
	sed -n "\\|^# $1\$|,/^\`\`\`/p" "$TOP/man/physbuf-deploy.7.scd" |
		sed -e '$d' -e 's/\\\(.\)/\1/g' -e "s/0000:17:00.0/$card/g"
}

# The machine's /etc, which lasts from boot to boot. Of systemd's own units it has only udev.
make_etc() {
	local etc=$WORK/etc units=$WORK/etc/systemd/system path

	mkdir -p "$units"/{sysinit.target.wants,capture.service.d} "$etc"/{udev/rules.d,alternatives}
	cp -L /etc/{ld.so.cache,os-release} "$etc"
	ln -s "$(realpath /usr/bin/awk)" "$etc/alternatives/awk"
	printf '%s\n' root:x:0:0::/root:/bin/sh capture:x:900:900::/:/bin/sh \
		analyst:x:901:901::/:/bin/sh >"$etc/passwd"
	printf '%s\n' root:x:0: capture:x:900: analyst:x:901: >"$etc/group"
	printf '%032d\n' 1 >"$etc/machine-id"
	cp /lib/systemd/system/{{multi-user,basic,sysinit}.target,systemd-udevd{.service,-*.socket}} \
		"$units"
	ln -s ../systemd-udevd.service "$units/sysinit.target.wants/"
	printf '%s\n' '[Service]' Type=oneshot StandardOutput=file:/run/capture.log \
		>"$units/capture.service.d/test.conf"
	for path in /etc/systemd/system/capture.service /etc/udev/rules.d/90-{card,dma-heap}.rules; do
		from_manual "$path" >"$WORK$path"
	done
	tar -C "$etc" -cf "$WORK/etc.tar" .
}

# systemd runs as process 1 of a namespace, and "on_machine" runs a command in that.
start_systemd() {
	mount -t tmpfs tmpfs /usr/local/bin
	cp "$BUILD/src/cli/physbuf" "$BUILD/tests/guest/deploy/capture" /usr/local/bin
	printf '#!/bin/sh\nexec "$@"\n' | install /dev/stdin /usr/local/bin/sudo
	# Reading every installed package's rules takes udev seconds, at each reload.
	cp /usr/lib/udev/rules.d/{50-udev-default,80-drivers,90-daxctl-device}.rules /tmp
	mount -t tmpfs tmpfs /usr/lib/udev/rules.d
	mv /tmp/*.rules /usr/lib/udev/rules.d
	mount -t tmpfs -o mode=755 tmpfs /etc
	tar -C /etc -xf "$WORK/etc.tar"
	PATH=/usr/local/bin:/usr/sbin:/usr/bin

	container=test SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/none \
		unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=multi-user.target &
	namespaces=/proc/$!/ns
	eventually test -S "/proc/$!/root/run/systemd/private"
	on_machine systemctl start multi-user.target
}

on_machine() {
	nsenter --mount="$namespaces/mnt" --pid="$namespaces/pid_for_children" "$@"
}

as_member() {
	on_machine prlimit --memlock=$((256 << 20)) \
		setpriv --reuid capture --regid capture --init-groups "$@"
}

spec_of() {
	sed -n 's/^The spec "\(.*\)" then opens it\.$/\1/p' "$WORK/$1"
}

# The commands are the indented lines. The harness stands in for the boot loader.
printed_commands() {
	sed -n '/^After the reboot/,$s/^  //p' "$WORK/$1"
}

run_printed_commands() {
	on_machine env USER=capture sh -ec "$(printed_commands "$1")"
}

# follow_tutorial RUNNER EDIT TEXT...
follow_tutorial() {
	"$1" env -C /tmp USER=capture PYTHONPATH="$BUILD/src/python" \
		"$TOP/tests/readme/follow" tutorial "$fitted; $2" "${@:3}"
}

propose() {
	unprivileged physbuf reserve 100M --dax --group daq >"$WORK/dax"
	unprivileged physbuf reserve 100M --huge --group daq >"$WORK/huge"
	check "plain reserve advises device DAX" \
		prints 0 '^  physbuf reserve 100M --dax --group GROUP' physbuf reserve 100M
	check "the tutorial's proposal" follow_tutorial unprivileged '' memmap=
	check "the proposal is harmless" physbuf reserve --check "$(head -qn 1 "$WORK"/{dax,huge} | xargs)"
}

doctors_command() {
	on_machine sh -c "$(physbuf doctor --no-gpu --json |
		jq -r '.findings[] | select(.id == "pmem-not-dax").command')"
}

# data_is_kept MODE DISK
data_is_kept() {
	modprobe -a nd_e820 nd_pmem nd_btt
	cat /sys/bus/nd/devices/ndbus0/wait_probe
	on_machine ndctl create-namespace --force --reconfig=namespace0.0 --mode="$1"
	mkswap "$2"
	prints 1 "$2 holds data.*wipefs -a" run_printed_commands dax
	prints 1 swap doctors_command
	on_machine ndctl disable-namespace namespace0.0
	prints 1 'may hold data' run_printed_commands dax
	on_machine ndctl enable-namespace namespace0.0
	prints 1 disabled on_machine systemctl is-enabled physbuf-dax
	prints 0 'erased.*swap' wipefs -a "$2"
}

the_device_keeps_its_name() {
	local name

	name=$(readlink /dev/physbuf-dax)
	prints 1 'is another range' on_machine sh -c 'physbuf reserve 200M --dax --setup | sh'
	[ "$(readlink /dev/physbuf-dax)" = "$name" ]
}

# The pool's count is that of the command line again, as if vm.nr_hugepages had not lowered it.
huge_pages_are_set_up() {
	local count

	count=$(cat /proc/sys/vm/nr_hugepages)
	echo $((count - 4)) >/proc/sys/vm/nr_hugepages
	run_printed_commands huge
	[ "$(cat /proc/sys/vm/nr_hugepages)" = "$count" ]
}

a_stopped_udev_is_named() {
	on_machine systemctl stop systemd-udevd{-control.socket,-kernel.socket,.service}
	prints 1 'udev is not running' run_printed_commands dax
	on_machine systemctl start systemd-udevd{-control.socket,-kernel.socket,.service}
}

units_are_valid() {
	local output

	output=$(on_machine env SYSTEMD_UNIT_PATH=/etc/systemd/system systemd-analyze verify \
		--man=no /etc/systemd/system/{physbuf-dax,physbuf-huge,capture}.service 2>&1)
	[ -z "$output" ] || ! echo "$output"
}

others_are_kept_out() {
	prints 1 'Permission denied' on_machine setpriv --reuid 1 physbuf info "$(spec_of dax)"
	prints 1 'Permission denied' on_machine setpriv --reuid 1 physbuf info "$(spec_of huge)"
}

as_analyst() {
	on_machine setpriv --reuid analyst --regid analyst --init-groups "$@"
}

# The second user joins the group in the way that the error gives.
a_second_member_reads_a_ring() {
	local fix

	fix=$({ as_analyst physbuf info "$(spec_of dax)" 2>&1 || true; } | grep -o 'usermod[^"]*')
	on_machine sh -c "$fix"

	head -c 65536 /dev/urandom >/tmp/data
	as_member physbuf replay --readers 1 --memory "$(spec_of dax)" --group daq /tmp/data adc &
	eventually prints 0 ^capture/adc as_analyst physbuf ls
	prints 124 'name it capture/adc' as_analyst timeout 3 physbuf record --wait adc /tmp/shot
	as_analyst timeout 60 physbuf record --wait capture/adc /tmp/shot
	wait $!
	cmp /tmp/data /tmp/shot.sigmf-data
}

# The member has no sudo, so root runs the commands up to that one. The card must be idle afterwards.
the_tutorials_card_streams() {
	outside spawn "$BUILD/tests/readme/tutorial-card" "$WORK/bar"
	on_machine env USER=capture bash -ec "$("$TOP/tests/readme/snippet" tutorial chown |
		sed -E "$fitted; /^sudo/q")"
	follow_tutorial as_member '/^sudo/d' '# card.py' chown 'end with it'
	prints 0 '^ *0 +0$' outside od -A n -t u4 -N 8 "$WORK/bar"
}

the_doctor_is_content() {
	as_member physbuf doctor --no-gpu >/tmp/doctor
	prints 0 'dax .*needs no root in the group daq; .*without' cat /tmp/doctor
	prints 0 "as $(spec_of huge); needs no root in the group daq, except" cat /tmp/doctor
	prints 1 '^0$' grep -cE '\[(huge|dax|pmem)-' /tmp/doctor
}

# A warm reboot leaves the info block in RAM, which the driver then finds, as it does here.
the_device_is_found_again() {
	on_machine ndctl disable-region all
	on_machine ndctl enable-region all
	on_machine systemctl restart physbuf-dax
	as_member capture "$(spec_of dax)" "$card"
}

huge_pages_through_vfio() {
	local device=/sys/bus/pci/devices/$vfio_card group

	modprobe -a vfio_iommu_type1 vfio-pci
	echo vfio-pci >"$device/driver_override"
	echo "$vfio_card" >/sys/bus/pci/drivers_probe
	on_machine udevadm settle
	group=/dev/vfio/$(basename "$(readlink "$device/iommu_group")")
	prints 0 '^user 900 got .* 100 MiB' as_member capture "$(spec_of huge)" "$vfio_card" "$group"
}

a_member_captures() {
	on_machine udevadm trigger --settle --action=add "/sys/bus/pci/devices/"{$card,$vfio_card}
	check "$1, a member gets DAX memory's address, and the card writes there" \
		prints 0 '^user 900 got .* 110 MiB' as_member capture "$(spec_of dax)" "$card"
	check "$1, the huge pages are one extent" \
		prints 0 '^user 0 got .* 100 MiB' on_machine capture "$(spec_of huge)" "$card"
	check "$1, a member maps them through VFIO, and the card writes there" huge_pages_through_vfio
}

set_up() {
	start_systemd
	check "the set-up says so if udev is not running" a_stopped_udev_is_named
	check "neither the set-up nor the doctor erases data" data_is_kept raw /dev/pmem0
	check "nor in sector mode" data_is_kept sector /dev/pmem0s
	check "the tutorial's commands are the printed ones" diff <(printed_commands dax) \
		<("$TOP/tests/readme/snippet" tutorial usermod | sed -E "$fitted")
	check "the printed commands set up device DAX" run_printed_commands dax
	check "a set-up for another range stops" the_device_keeps_its_name
	check "the printed commands set up huge pages" huge_pages_are_set_up
	check "systemd-analyze accepts the units" units_are_valid
	a_member_captures "after the set-up"
	check "other users are kept out" others_are_kept_out
	check "a second member reads a ring in DAX memory" a_second_member_reads_a_ring
	check "the tutorial's simulated card writes DAX memory" \
		follow_tutorial as_member '' '# simulate.py' 'spec=dax:'
	check "the tutorial's program streams from a card" the_tutorials_card_streams
	check "the doctor names the group, and has no complaint" the_doctor_is_content
	check "the device is found again after a warm reboot" the_device_is_found_again
	tar -C /etc -cf "$WORK/etc.tar" .
}

the_hardened_unit_captures() {
	prints 0 '^user 900 got' \
		on_machine sh -c 'systemctl start capture; s=$?; cat /run/capture.log; exit $s'
}

the_heap_is_shared() {
	prints 1 'udev rule' as_member physbuf info dmaheap:system,size=1M
	on_machine udevadm trigger --settle --subsystem-match=dma_heap
	as_member physbuf info dmaheap:system,size=1M
}

# The guest's RAM starts empty, as after a power-off. The kernel has been upgraded too.
reboot_again() {
	start_systemd
	a_member_captures "after another reboot"
	check "the manual's hardened unit captures" the_hardened_unit_captures
	check "the manual's rule shares the dma-buf heaps" the_heap_is_shared
}

make_etc
boot propose --memory 3G --cpus 1
line="intel_iommu=on iommu=pt $(head -qn 1 "$WORK"/{dax,huge} | xargs)"
boot set_up --memory 3G --cpus 1 --append "$line" -- "${machine[@]}"
boot reboot_again --memory 3G --cpus 1 --kernel 6.12 --append "$line" -- "${machine[@]}"
