# shellcheck shell=bash
# A real shell and GRUB's own parser, for the scenarios of physbuf reserve.

# What GRUB makes of these arguments to its linux command.
through_grub() {
	mkdir -p "$WORK/grub"
	printf 'echo BEGIN %s END\nhalt\n' "$1" >"$WORK/grub/grub.cfg"
	timeout 20 grub-emu -d "$WORK/grub" -r host </dev/null |
		tr -d '\r\n' | sed 's/.*BEGIN \(.*\) END.*/\1/'
}

# The same, for a line of /etc/default/grub, which grub-mkconfig sources.
through_shell_and_grub() {
	through_grub "$(sh -c "$1"'; printf %s "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"' \
		/usr/sbin/grub-mkconfig /usr/sbin/grub-probe dummy)"
}

same() {
	[ "$1" = "$2" ] || ! printf 'got    %s\nwanted %s\n' "$1" "$2" >&2
}
