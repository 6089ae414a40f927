#!/bin/bash
# physbuf reserve, against a real shell, GRUB's own parser and the kernel that then boots.
# shellcheck disable=SC2016 # the dollars are GRUB's and the kernel's
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/guest/through-grub.sh
. "$TOP/tests/guest/through-grub.sh"

# Each parameter is damaged or unusual, yet the machine boots.
odd_line='memmap=010M$4G,4M$0x110000000junk,$5G,4M%0x118000000-1+2x "memmap=4m!0x120000000"'
odd_line+=" 'memmap=4M\$0x128000000' MEMMAP=4M\$0x130000000 a=\"b memmap=4M\$0x138000000\""
odd_line+=' mem=0 mem=6000M memmap=1G@6G memmap=4M%0x190000000-1 -- memmap=4M$0x198000000'

# The kernel ignores three of these five counts.
huge_pages='hugepages=3 hugepagesz=3M hugepages=50 hugepagesz=2M hugepages=70'
huge_pages+=' hugepagesz=1G hugepages=0:1 hugepages=2'

lost_dollar='GRUB_CMDLINE_LINUX="memmap=1G\$0x1c0000000"'

proposed() {
	jq -r ".$1" "$WORK/proposal"
}

size_of() {
	"$BUILD/tests/guest/reserved/size-of" "$1"
}

each_spelling_survives() {
	local wanted

	wanted=$(proposed parameter)
	same "$(proposed spellings.kernel)" "$wanted"
	same "$(through_grub "$(proposed spellings.grub_cfg)")" "$wanted"
	same "$(through_shell_and_grub \
		"GRUB_CMDLINE_LINUX='$(proposed spellings.grub_defaults_single_quoted)'")" "$wanted"
	same "$(through_shell_and_grub \
		"GRUB_CMDLINE_LINUX=\"$(proposed spellings.grub_defaults_double_quoted)\"")" "$wanted"
	wanted=$(proposed spellings.without_dollar)
	same "$(through_shell_and_grub "GRUB_CMDLINE_LINUX=\"$wanted\"")" "$wanted"
}

follows_the_shell_and_grub() {
	local quote word line

	for quote in \" \'; do
		for word in '4G$16G' '4G\$16G' '4G\\$16G' '4G\\\$16G' '1G$0x1c0' '1G\$0x1c0' '1G${5}G' \
			'1G!5G' '1G#5G'; do
			line="GRUB_CMDLINE_LINUX=${quote}ro memmap=$word quiet$quote"
			# GRUB's linux command doubles a backslash, and its echo does not.
			same "$(physbuf reserve --json --check "$line" | jq -r .kernel_line)" \
				"$(outside through_shell_and_grub "$line" | sed 's/\\/&&/g')"
		done
	done
}

# predict NAME STATUS LINE
predict() {
	local status=0

	unprivileged physbuf reserve --json --check "$3" >"$WORK/$1" || status=$?
	same "$status" "$2"
}

# as_predicted NAME: the kernel has the RAM that was predicted, and the same ranges open.
as_predicted() {
	local range name ram=4096 spec # the kernel relabels page 0

	while read -r range _ name; do
		[ "$name" != "System RAM" ] || ram=$((ram + 0x${range#*-} + 1 - 0x${range%-*}))
	done </proc/iomem
	same "$ram" "$(jq .ram "$WORK/$1")"

	for spec in $(jq -r '.reservations[].spec' "$WORK/$1"); do
		size_of "$spec"
	done
	[ "$(jq '.reservations | length' "$WORK/$1")" = 1 ] ||
		prints 1 "choose from $(jq -r '[.reservations[].spec] | join(", ")' "$WORK/$1")\$" \
			size_of reserved
}

# A cloud image's files, in place of the host's.
install_grub_defaults() {
	mount -t tmpfs none /etc/default
	mkdir /etc/default/grub.d
	echo "GRUB_CMDLINE_LINUX_DEFAULT='memmap=1G\\\$5G'" >/etc/default/grub
	echo 'GRUB_CMDLINE_LINUX_DEFAULT=console=ttyS0' >/etc/default/grub.d/50-cloud.cfg
}

the_printed_edit_takes_effect() {
	local winner='/etc/default/grub.d/50-cloud.cfg'

	prints 1 "overridden.*$winner, line 1" physbuf reserve --check /etc/default/grub
	prints 1 "overridden.*$winner" physbuf reserve --check "$(cat /etc/default/grub)"
	prints 0 "$winner sets GRUB_CMDLINE_LINUX_DEFAULT again" physbuf reserve 1000M
	prints 0 '^  GRUB_CMDLINE_LINUX="\$GRUB_CMDLINE_LINUX memmap=' physbuf reserve 1000M

	proposed boot.text >>"$(proposed boot.file)"
	prints 0 'Nothing in it is harmful' physbuf reserve --check /etc/default/grub
	same "$(outside through_shell_and_grub "$(cat /etc/default/grub $winner)")" \
		"$(proposed parameter) console=ttyS0"
}

one_harmful_entry_fails_the_file() {
	printf 'menuentry %s {\n\tlinux /vmlinuz memmap=1G%s5G\n}\n' good '\$' bad '$' >/tmp/menu
	prints 1 '^Entry +bad$' physbuf reserve --check /tmp/menu
	prints 1 'remedy: in grub.cfg, write .* as \\\$' \
		physbuf reserve --check "$(grep -n linux /tmp/menu)"
	same "$(physbuf reserve --json --check /tmp/menu | jq -c '[.harmful, .entries[].harmful]')" \
		'[true,false,true]'
	sed -i 's/G\$/G\\$/' /tmp/menu
	prints 0 'Nothing in it is harmful' physbuf reserve --check /tmp/menu
}

stock() {
	install_grub_defaults
	unprivileged physbuf reserve --json 1000M >"$WORK/proposal"
	check "the text has the spelling for GRUB's defaults" \
		prints 0 'memmap=1000M\\\\\\\$0x' physbuf reserve 1000M
	check "a 32-bit card gets low memory" \
		prints 0 'memmap=64M\$0x[0-7][0-9a-f]{7}$' physbuf reserve 64M --dma-bits 32
	check "too much is rejected" prints 1 'does not fit' physbuf reserve 5G
	check "a bad size is a usage error" prints 2 'not a number' physbuf reserve lots
	check "a command line that reserves nothing fails" \
		prints 1 'reserves nothing' physbuf reserve --check 'ro quiet'
	check "an overshoot is given" \
		prints 1 '128 KiB of that is not RAM' physbuf reserve --check 'memmap=1G!1G'
	check "one harmful entry fails the file" one_harmful_entry_fails_the_file
	check "the printed edit takes effect" the_printed_edit_takes_effect
	rm -r /etc/default/grub.d
	check "command lines are read as the shell and GRUB read them" follows_the_shell_and_grub

	check "the proposal passes" predict good 0 \
		"GRUB_CMDLINE_LINUX=\"$huge_pages $(proposed spellings.grub_defaults_double_quoted)\""
	check "so does its spelling with no dollar" predict percent 0 \
		"$(proposed spellings.without_dollar)"
	check "unusual parameters pass" predict odd 0 "$odd_line"
	check "a lost dollar sign fails" predict lost_dollar 1 "$lost_dollar"
	check "huge pages count against what is left" \
		prints 1 'mem-too-little.*hugepages=' physbuf reserve --check 'hugepages=1536 memmap=3G$5G'
}

opens_exactly_that_much() {
	same "$(size_of reserved)" $((1000 << 20))
	same "$(proposed spec)" reserved
}

with_the_proposal() {
	check "reserved opens exactly what was asked for" opens_exactly_that_much
	check "the kernel agrees on the proposal" as_predicted good
	check "and on the huge pages beside it" same "$(jq .set_aside "$WORK/good")" \
		"$(awk '/^Hugetlb:/ { printf "%d", $2 * 1024 }' /proc/meminfo)"
}

with_unusual_parameters() {
	check "the kernel agrees on unusual parameters" as_predicted odd
}

with_a_lost_dollar() {
	check "the kernel agrees on a lost dollar sign" as_predicted lost_dollar
	check "a new proposal replaces the damaged parameter" \
		prints 0 'remove.*memmap=1Gx1c0000000' physbuf reserve 1G
}

boot stock
check "each spelling survives the shell and GRUB" each_spelling_survives
boot with_the_proposal --compressed --append "$huge_pages $(proposed parameter)"
boot with_unusual_parameters --append "$odd_line"
boot with_a_lost_dollar --append "$(through_shell_and_grub "$lost_dollar")"
