#!/bin/bash
# A machine that has reservations and huge pages follows the advice of physbuf reserve, with another
# boot loader at each boot. The next boot must have all that it had, and all that it asked for.
# shellcheck disable=SC2016 # the dollars are GRUB's and the kernel's
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/guest/through-grub.sh
. "$TOP/tests/guest/through-grub.sh"

entry=/boot/loader/entries/linux.conf

# An /etc and a /boot with no boot loader, and a sudo for the printed commands.
clear_files() {
	mount -t tmpfs none /etc
	mount -t tmpfs none /usr/local/bin
	mkdir -p /etc/{default,kernel} "${entry%/*}" /boot/grub2
	printf '#!/bin/sh\nexec "$@"\n' | install /dev/stdin /usr/local/bin/sudo
	PATH=/usr/local/bin:$PATH
}

memory_parameters() {
	grep -oE '(memmap|hugepages|hugepagesz)=[^ ]+|nokaslr' /proc/cmdline | xargs
}

# Every page of a pool is spoken for, though none is touched.
hold_pool() {
	mkdir "/mnt/$1"
	mount -t hugetlbfs -o "pagesize=$1,min_size=100%" none "/mnt/$1"
}

pool() {
	cat "/sys/kernel/mm/hugepages/hugepages-$1kB/nr_hugepages"
}

# advise ARGUMENT...: keeps the answer, and notes the range that the next boot must have.
advise() {
	physbuf reserve --json "$@" >/tmp/advice
	jq -r 'select(.address) | "\(.address) \(.size)"' /tmp/advice >>"$WORK/ranges"
}

# edit_file ARGUMENT...: removes and adds the words that the advice gives.
edit_file() {
	local file word

	advise "$@"
	file=$(jq -r .boot.file /tmp/advice)
	for word in $(jq -r '.remove[]' /tmp/advice); do
		sed -i -E "s/\\b$word\\b ?//g" "$file"
	done
	if [ "$(jq -r .boot.loader /tmp/advice)" = grub ]; then
		jq -r .boot.text /tmp/advice >>"$file"
	else
		sed -i "\$s/\$/ $(jq -r .boot.text /tmp/advice)/" "$file"
	fi
	physbuf reserve --json --check "$file" | jq -e '.faults | ., length == 0'
}

run_commands() {
	advise "$@"
	eval "$(jq -r '.boot.commands | join(" && ")' /tmp/advice)"
}

# Debian has no grubby. As it does, delete each argument with the name of a new one, then append.
grubby() {
	local word

	[[ $# = 2 && $1 = --update-kernel=ALL && $2 = --args=* ]]
	for word in ${2#--args=}; do
		sed -i -E "s/ ${word%%=*}=[^ ]*//g" $entry
	done
	sed -i "/^options/s/\$/ ${2#--args=}/" $entry
}

# has_everything PAGES-OF-2M PAGES-OF-1G
has_everything() {
	local address size

	cat /proc/cmdline
	while read -r address size; do
		grep -E "^${address#0x}-$(printf %x $((address + size - 1))) : (Reserved|Persistent)" \
			/proc/iomem
	done <"$WORK/ranges"
	same "$(pool 2048) $(pool 1048576)" "$1 $2"
}

a_cancelled_pool_fails_the_check() {
	local line='memmap=64M$256M hugepagesz=1G hugepages=1 hugepages=16'

	prints 1 'ignores hugepages=16 as a repeat' physbuf reserve --check "$line"
	prints 1 '^harmful \[memmap-dropped\].*hugepages=16' physbuf reserve --check "$line"
	prints 0 '^warning \[memmap-dropped\].*memmap=64M\$256M' \
		physbuf reserve --check 'memmap=1G$7G hugepages=16'
}

with_grub() {
	clear_files
	cat >/etc/default/grub <<-'END'
		GRUB_CMDLINE_LINUX='memmap=64M\$256M'
		GRUB_CMDLINE_LINUX_DEFAULT='hugepages=16'
	END
	check "the check sees a cancelled pool" a_cancelled_pool_fails_the_check
	check "a pool that is too small gets a boot parameter" \
		prints 1 'hugepagesz=1G hugepages=3 at the end' physbuf info huge:3G,page=1G
	check "GRUB's defaults get a reservation" edit_file 128M
	check "and a DAX device" edit_file 30M --dax
	check "and a pool" edit_file 1G --huge
	outside through_shell_and_grub "$(cat /etc/default/grub)" >"$WORK/line"
}

the_entries_must_have_it() {
	local command

	echo 'GRUB_CMDLINE_LINUX=memmap=16M%384M-1+2' >>/etc/default/grub
	echo "0x18000000 $((16 << 20))" >>"$WORK/ranges"
	prints 1 'memmap-not-in-entries.*"Linux" lacks memmap=16M' \
		physbuf reserve --check /etc/default/grub
	command=$(physbuf reserve --json --check /etc/default/grub | jq -r '.faults[0].remedy')
	eval "$command"
	prints 0 'It reserves +16 MiB' physbuf reserve --check /etc/default/grub
}

with_grubby() {
	check "after GRUB's edits, everything is there" has_everything 16 1
	clear_files
	hold_pool 1G
	export entry
	printf '#!/bin/bash -e\n%s\ngrubby "$@"\n' "$(declare -f grubby)" |
		install /dev/stdin /usr/local/bin/grubby
	echo GRUB_ENABLE_BLSCFG=true >/etc/default/grub
	echo blscfg >/boot/grub2/grub.cfg
	printf 'title Linux\noptions ro %s\n' \
		"$(memory_parameters | sed -E 's/\$([^ ]*)/%\1-1+2/g')" >$entry

	check "defaults that the entries lack fail the check" the_entries_must_have_it
	check "grubby makes a pool larger" run_commands 2G --huge
	check "and adds a reservation that leaves it its blocks" run_commands 900M
	outside through_grub "$(sed -n 's/^options //p' $entry)" >"$WORK/line"
}

# extlinux gets the same words in the same order, so one boot stands for both.
with_extlinux_and_systemd_boot() {
	local variables=/sys/firmware/efi/efivars

	check "after grubby's commands, everything is there" has_everything 16 3
	clear_files
	hold_pool 2M
	printf 'label linux\nappend %s\n' "$(memory_parameters)" >/boot/extlinux.conf
	check "extlinux gets a larger pool" edit_file 20M --huge
	check "and a reservation" edit_file 16M

	cp -r /sys/firmware/memmap /tmp
	mount -t tmpfs none /sys/firmware
	mkdir -p $variables
	mv /tmp/memmap /sys/firmware
	printf '%s\0' 6 0 s y s t e m d - b o o t \
		>$variables/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f
	memory_parameters >/etc/kernel/cmdline
	check "systemd-boot gets a larger pool" edit_file 20M --huge
	check "and a reservation" edit_file 16M
	check "both give the same command line" \
		same "$(cat /etc/kernel/cmdline)" "$(sed -n 's/^append //p' /boot/extlinux.conf)"
	cp /etc/kernel/cmdline "$WORK/line"
}

at_last() {
	check "after systemd-boot's edits, everything is there" has_everything 42 3
}

echo "0x10000000 $((64 << 20))" >"$WORK/ranges"
echo 'memmap=64M$256M hugepages=16' >"$WORK/line"
for step in with_grub with_grubby with_extlinux_and_systemd_boot at_last; do
	boot $step --cpus 1 --append "$(cat "$WORK/line")"
done
