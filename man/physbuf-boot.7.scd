physbuf-boot(7)

# NAME

physbuf-boot - getting a parameter past the boot loader, and checking the edit

# DESCRIPTION

Shells and GRUB both treat the *$* of *memmap=*_SIZE_*$*_ADDRESS_ as the start of a
variable. If it is lost, the kernel drops all RAM above _SIZE_, and the machine may not
boot. So make the edit that *physbuf reserve* _SIZE_ prints, and check it:

```
physbuf reserve --check /etc/default/grub && sudo update-grub
```

The check reads the file by its own syntax, and executes nothing. It calls a file
harmless only if it understood all that decides the kernel command line. Anything else
is an error that names the line and the construct. *physbuf-doctor*(7) has its findings.

# WRITING THE PARAMETER

```
/etc/default/grub, in "..."     memmap=1G\\\\\\$0x1c0000000
/etc/default/grub, in '...'     memmap=1G\\$0x1c0000000
grub.cfg                        memmap=1G\\$0x1c0000000
systemd-boot, extlinux, QEMU    memmap=1G$0x1c0000000
anywhere, with no $             memmap=1G%0x1c0000000-1+2
```

Use the last form in a TuneD profile, and on Fedora and RHEL, many of whose releases
expand even an escaped *$* in a boot entry. With that form, KASLR keeps the kernel out
of the range only if the address is no less than the size.

*physbuf reserve* finds systemd-boot by its EFI variable, and GRUB or extlinux by its
configuration file. If both of those have one, the boot loader is unknown. With GRUB, it
chooses a file that no later drop-in overrides.

Its edit keeps every reservation and huge page pool of the running kernel, and those
that the boot loader's files hold for the next boot, so several edits need only one
reboot. Files that the user cannot read do not count: on Fedora and RHEL, run it as root
if a boot entry was changed on its own. That is why an edit may hold more than the new
parameter:

- It repeats what the running kernel has and the file lacks, and what grubby would
  delete for having the name of a new argument.
- A new pool goes last, since the kernel ignores a bare *hugepages=* that follows it. To
  enlarge a pool, all pools are removed and written anew.
- A harmful parameter is removed. If it is a range, its RAM is reserved again.
- A fifth range comes with *nokaslr*, since KASLR avoids only four.

A new range leaves the aligned blocks that a pool of 1 GiB pages needs. That allows for
the kernel's early allocations at the top of RAM, but not at the top of each other NUMA
node.

A proposal leaves 512 MiB of RAM, and the check calls less than 192 MiB harmful. Both
subtract 1/64 for the kernel's page structures, and what these set aside: *hugepages=*
of each size and node, *sysctl.vm.nr_hugepages=*, *hugetlb_cma=*, *cma=*,
*crashkernel=*, *reserve_mem=*, *swiotlb=* and *log_buf_len=*. A proposal also counts
the pages that the default pool has now, which *vm.nr_hugepages* may allocate at each
boot.

# WHAT THE CHECK READS

The argument is a path, or text from one of the files below, which may have the file
name and line numbers that *grep*(1) adds. Any other single line is a kernel command
line, unless it looks like a command or another program's setting. The files that go
with a path such as _/mnt/etc/default/grub_ are taken from below _/mnt_. A file may have
up to 1 MiB, and no byte order mark.

The check does not know which boot entry is the default, so it reads them all. It
reports the first harmful one, or else the first that reserves memory. Huge pages are
not a reservation, so with those alone the status is 1 even if they fit.

The warning *memmap-dropped* names the reservations and pools of the running kernel that
the command line drops or shrinks. It is harmful if a pool's count is still there, and
the kernel would ignore it as a repeat.

## GRUB's defaults

_/etc/default/grub_ is read with _/etc/default/grub.d/\*.cfg_, if this machine's
*grub-mkconfig*(8) reads those. Text that is not a drop-in stands for all of the main
file. The result then goes through GRUB's parser. The warning *memmap-overridden* names
an assignment that replaces a variable with a *mem=*, *memmap=* or *hugepages=* in it.

The check follows assignments, quoting, variables, *${*_NAME_*:-*...*}*,
*${*_NAME_*:+*...*}*, *export*, *unset* and "." with an absolute path; and *+=* and
*source* if _/bin/sh_ is bash. A command substitution, an assignment under *if*, or a
variable that no file sets is an error only if it reaches the command line. CRLF line
ends, and commands other than *echo* and *test*, are errors.

With GRUB_ENABLE_BLSCFG=true, the result is parsed as a BLS entry. GRUB then boots the
entries in _/boot/loader/entries_, which an edit of the defaults does not change. If one
lacks a reservation or a pool of the defaults, the report is about that entry, the
status is 1, and the warning *memmap-not-in-entries* gives the *grubby*(8) command. If
no entry can be read, the running kernel's command line stands for them.

## Other files

_grub.cfg_, a *menuentry* or a *linux* command
	The check follows *set*, *export*, _grubenv_, *blscfg*, and *source* of a file
	beside _grub.cfg_. A variable on a *linux* line is an error if it is never set,
	or is set under *if*, in a function or by a command. So is a command that
	continues on a line that starts with "#". *$vt_handoff* counts as empty, as do
	*$extra_cmdline* and *$tuned_params* if unset.

BLS entries in _loader/entries_, and _/etc/kernel/cmdline_
	systemd-boot passes the *options* on as they are. GRUB expands variables from
	_grubenv_ and then parses them; an escaped *$* or a second *options* line is an
	error, because its releases differ. If the boot loader is unknown, whatever the
	two read differently is an error.

extlinux
	The *append* line of each *label*. *include*, and a *${*_NAME_*}* that U-Boot
	would expand, are errors.

A TuneD profile
	The *cmdline* options of *[bootloader]*, with *[variables]* and included
	profiles, added to GRUB's defaults. TuneD writes the text to _grub.cfg_, and
	*grub-mkconfig*(8) later writes it again through a shell, so both results are
	checked. A function such as *${f:*...*}* is an error: activate the profile, and
	check _/etc/tuned/bootcmdline_ instead.

# SEE ALSO

*physbuf*(1), *physbuf-deploy*(7), *physbuf-doctor*(7), *physbuf-reserved*(7)
