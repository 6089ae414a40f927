physbuf-boot(7)

# NAME

physbuf-boot - getting a parameter past the boot loader, and checking it before the reboot

# DESCRIPTION

Shells and GRUB both treat the *$* of *memmap=*_SIZE_*$*_ADDRESS_ as the start
of a variable. If it is lost, the kernel sees a size with no address. That drops
all RAM above that size and may stop the machine from booting. Check every edit:

```
physbuf reserve --check /etc/default/grub && sudo update-grub
```

The check reads the file by its own syntax, and executes nothing. It calls a
file harmless only if it understood all that decides the kernel command line.
Anything else is an error that names the line and the construct.

# WRITING THE PARAMETER

```
/etc/default/grub, in "..."     memmap=1G\\\\\\$0x1c0000000
/etc/default/grub, in '...'     memmap=1G\\$0x1c0000000
grub.cfg                        memmap=1G\\$0x1c0000000
systemd-boot, extlinux, QEMU    memmap=1G$0x1c0000000
anywhere, with no $             memmap=1G%0x1c0000000-1+2
```

Use the last form on Fedora and RHEL, since many of their releases expand even
an escaped *$* in a boot entry, and in a TuneD profile. With that form, KASLR
keeps the kernel out of the range only if the address is no less than the size.

*physbuf reserve* _SIZE_ prints the edit and the commands for this machine. It
finds systemd-boot by its EFI variable, and GRUB or extlinux by its
configuration file. If both of those have one, the boot loader is unknown. With
GRUB, it chooses a file that no later drop-in overrides.

# WHAT AN EDIT KEEPS

The edit keeps every reservation and huge page pool of the running kernel. It
also keeps those that the boot loader's files already hold for the next boot, so
several edits need only one reboot. Files that the user cannot read do not count:
on Fedora and RHEL, run the command as root if a boot entry was changed on its
own.

[[ *Where*
:[ *How*
|  grubby
:  It deletes each argument with the name of a new one, so the command repeats them
|  GRUB's defaults, systemd-boot
:  The text repeats what the running kernel has and the file lacks
|  A new pool
:  It goes last, since the kernel ignores a bare *hugepages=* that follows it
|  A larger pool
:  Every *hugepagesz=* and *hugepages=* is removed, and all pools are written anew
|  A harmful parameter
:  Only that one is removed. If it is a range, its RAM is reserved again
|  A fifth range
:  It comes with *nokaslr*, since KASLR avoids only four

A new range also leaves the aligned blocks that a pool of 1 GiB pages needs. That
allows for the kernel's early allocations at the top of RAM, but not for those at
the top of each other NUMA node.

# WHAT THE CHECK READS

The argument is a path, or text from one of these files. The text may have the
file name and line numbers that *grep*(1) adds. The files that go with a path
such as _/mnt/etc/default/grub_ are taken from below _/mnt_. A file may have up
to 1 MiB, and no byte order mark.

If there are several boot entries, all are checked. The report is about the
first harmful one, or else the first that reserves memory. The check does not
know which entry is the default.

The warning *memmap-dropped* names the reservations and pools of the running
kernel that the command line drops or shrinks. It is harmful if a pool's count is
still there, and the kernel would ignore it as a repeat.

## GRUB's defaults

_/etc/default/grub_ is read with _/etc/default/grub.d/\*.cfg_, if this machine's
*grub-mkconfig*(8) reads those. Text that is not one of the drop-ins stands for
all of _/etc/default/grub_. The result then goes through GRUB's parser, or with
GRUB_ENABLE_BLSCFG=true, through that of a BLS entry.

The check follows assignments, quoting, variables, *${*_NAME_*:-*...*}*,
*${*_NAME_*:+*...*}*, *export*, *unset* and "." with an absolute path. It
follows *+=* and *source* only if _/bin/sh_ is bash. A command substitution, an
assignment under *if*, or a variable that no file sets is an error only if it
reaches the command line. CRLF line ends, and commands other than *echo* and
*test*, are errors.

The warning *memmap-overridden* names the assignment that replaces a variable
with a *mem=*, *memmap=* or *hugepages=* in it.

With GRUB_ENABLE_BLSCFG=true, GRUB boots the entries in _/boot/loader/entries_,
which an edit of the defaults does not change. If an entry lacks a reservation or
a pool of the defaults, the report is about that entry and the status is 1. The
warning *memmap-not-in-entries* then gives the *grubby*(8) command. If no entry
can be read, the running kernel's command line stands for them.

## grub.cfg

The whole file, a *menuentry* or a *linux* command. The check follows *set*,
*export*, _grubenv_, *blscfg*, and *source* of a file beside _grub.cfg_. A
variable on a *linux* line is an error if it is never set, or is set under *if*,
in a function or by a command. So is a command that continues on a line that
starts with "#". *$vt_handoff* counts as empty, and so do
*$extra_cmdline* and *$tuned_params* if they are not set.

## BLS entries

systemd-boot passes the *options* of an entry in _loader/entries_ on as they
are. GRUB expands variables from _grubenv_ and then parses them; an escaped *$*
or a second *options* line is an error, because its releases differ. If the boot
loader is unknown, whatever the two read differently is an error.
_/etc/kernel/cmdline_ is read by the same rules.

## extlinux

The *append* line of each *label*. *include*, and a *${*_NAME_*}* that U-Boot
would expand, are errors.

## TuneD

The *cmdline* options of a profile's *[bootloader]* section, with its
*[variables]* and the profiles that it includes, added to GRUB's defaults. TuneD
writes the text to _grub.cfg_, and *grub-mkconfig*(8) later writes it again
through a shell, so both results are checked. A function such as *${f:*...*}* is
an error: activate the profile, and check _/etc/tuned/bootcmdline_ instead.

## A kernel command line

Any other single line is taken as the kernel gets it, unless it looks like a
command or a setting of some other program.

# RAM THAT OTHER PARAMETERS TAKE

Both a proposal and the check count what these parameters set aside:
*hugepages=* of each page size and node, *sysctl.vm.nr_hugepages=*,
*hugetlb_cma=*, *cma=*, *crashkernel=*, *reserve_mem=*, *swiotlb=* and
*log_buf_len=*. The kernel's page structures add 1/64 to that. A command line
that leaves less than 192 MiB is harmful, and a proposal leaves 512 MiB. A
proposal also counts the pages that the default pool has now, which
*vm.nr_hugepages* may allocate at each boot. Huge pages are not a
reservation, so with those alone the check exits with status 1 even if they fit.

# UNTESTED ON HARDWARE

GRUB's defaults and _grub.cfg_ are tested against dash, bash and GRUB's own
parser. BLS entries, systemd-boot, extlinux and TuneD are not tested against the
real programs. The command lines that their edits give are booted under QEMU, with
a model of grubby's rule for *--args*. The *rpm-ostree* command is never run.

# SEE ALSO

*physbuf*(1), *physbuf-reserved*(7)
