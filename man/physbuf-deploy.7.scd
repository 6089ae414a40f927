physbuf-deploy(7)

# NAME

physbuf-deploy - choosing memory, and running an acquisition without root

# DESCRIPTION

The choice of memory decides what an acquisition can do without root:

[[ *Memory*
:[ *Contiguous*
:[ *Bus address without root*
:[ *To a GPU*
|  Device DAX
:  Yes
:  Yes
:  Zero-copy
|  Huge pages, set up at boot
:  Yes
:  Through VFIO
:  Zero-copy
|  huge: and anon:
:  Only for root
:  Through VFIO
:  Zero-copy
|  reserved
:  Yes
:  No
:  A CPU copy
|  dmaheap:cma
:  Yes
:  Its driver has it
:  A CPU copy

On x86, use device DAX. It is RAM set aside at boot, like *reserved*, but it has
page structures. So CUDA can page-lock it, *O_DIRECT* works, and it needs no
_/dev/mem_, which Secure Boot forbids. Use huge pages where the kernel lacks the
DAX drivers, and on arm64. On a board whose driver imports a dma-buf, use
*dmaheap:cma*; see *physbuf-files*(7).

*physbuf reserve* _SIZE_ says which memory suits the machine, and whether it
already has enough. *physbuf doctor* lists the memory that is there, and who can
open it.

# SETTING UP DEVICE DAX

```
physbuf reserve 4G --dax --group daq
```

This changes nothing. It prints a *memmap=*_SIZE_*!*_ADDRESS_ parameter, which
needs no escaping. It also prints the edit for this machine's boot loader; see
*physbuf-boot*(7). Make that edit, reboot, and run:

```
physbuf reserve 4G --dax --group daq --setup | sudo sh
sudo usermod -aG daq "$USER"
```

After the next login, the spec *dax:/dev/physbuf-dax* opens the memory and gives
its addresses. Programs can divide it with *offset=* and *size=*. The set-up
needs *ndctl*(1), systemd and udev. It creates the group if that is missing, and
installs these files:

_/etc/physbuf/dax.sh_, _/etc/systemd/system/physbuf-dax.service_
	They convert the range at each boot, because its metadata is lost at
	power-off. In every mode of the namespace, they fail rather than erase a range
	in which *wipefs*(8) finds a file system or another signature.

_/etc/udev/rules.d/90-physbuf-dax.rules_
	It finds the device by its address, links _/dev/physbuf-dax_ to it, and gives
	the group the node and the sysfs files _resource_ and _mappingN/\*_. The group
	does not have to be a system group.

The range is up to 18 MiB larger than _SIZE_, and its page structures take
another 1.6% from Linux's own RAM. A *memmap=* with *!* that is large enough and
not mounted is used as it is. Every other reservation stays, and the command
fails if the new range does not fit beside them.

The set-up makes one device on a machine. While that exists, a set-up for another
range stops; remove the udev rule to let it go on. To undo the set-up, disable
the unit, and remove the files and the parameter.

*A device that a group can open is never private.* Every member can read and
write all of it, including the data of another member's ring. Only attaching to
the ring by name is limited to its writer's user. To allow that too, give
*group=daq* to *physbuf_ring_create_ex*(3), or *--group daq* to *physbuf replay*.
The other members then name it _USER_/_RING_. The same holds for the file of huge
pages below.

# SETTING UP HUGE PAGES

*--huge* takes the same steps, with *hugepages=* as the parameter. At each boot,
_physbuf-huge.service_ runs _/etc/physbuf/huge.sh_, which finds physically
adjacent pages and keeps them in a file. That needs libhugetlbfs, and for more than one page,
io_uring. The spec is *file:/run/physbuf-huge/buffer*.

The new pages are added to the pools that the machine has. If the running kernel's
command line already gives enough free pages, the buffer takes those: it cannot
be known whether an idle program needs them. If *vm.nr_hugepages* lowers the pool
during the boot, the unit raises it to the count of the command line again.

From 128 MiB up, the pages are the largest of at most 1 GiB that fit. With
smaller pages, the pool gets half as many again, to choose from. On a NUMA
machine they are on the first node; change the number before the colon to move
them. The kernel does not promise adjacent pages. If too few are adjacent, the unit
fails and gives the longest run; raise *hugepages=*, or use device DAX.

The kernel shows the physical addresses of pages only to *CAP_SYS_ADMIN*, and may
migrate a page that is not pinned. So a member of the group gets a bus address
through VFIO and *physbuf_device_map*(3), which needs an *RLIMIT_MEMLOCK* of the buffer's size.

# ACCESS TO DEVICES

A program also needs the card's registers. With an IOMMU, bind the card to
vfio-pci and give the group its _/dev/vfio/N_. Otherwise give it the card's sysfs
files, which lockdown does not allow; with uio_pci_generic, it must also be able to
read _/dev/uioN_. *physbuf_device_open*(3) needs nothing else. *Whoever controls a card that no IOMMU
confines can read and write all memory*, so trust that group as you do root.

```
# /etc/udev/rules.d/90-card.rules
ACTION=="add", SUBSYSTEM=="pci", \\
	ATTR{vendor}=="0x1234", ATTR{device}=="0x11e8", \\
	RUN+="/bin/chgrp daq /sys%p/config /sys%p/resource0", \\
	RUN+="/bin/chmod g+rw /sys%p/config /sys%p/resource0"
ACTION!="remove", SUBSYSTEM=="vfio", MODE="0660", \\
	RUN+="/bin/chgrp daq %N"
```

A dma-buf heap needs only access to its node. Its users can allocate memory that
no cgroup counts.

```
# /etc/udev/rules.d/90-dma-heap.rules
ACTION!="remove", SUBSYSTEM=="dma_heap", MODE="0660", \\
	RUN+="/bin/chgrp daq %N"
```

These rules avoid *GROUP=*, for which udev 258 drops the whole rule unless the
group is a system group.

# A HARDENED SERVICE

```
# /etc/systemd/system/capture.service
[Unit]
Description=Capture from the digitizer
Requires=physbuf-dax.service
After=physbuf-dax.service

[Service]
ExecStart=/usr/local/bin/capture dax:/dev/physbuf-dax 0000:17:00.0
User=capture
SupplementaryGroups=daq
StateDirectory=capture
LimitMEMLOCK=infinity

DevicePolicy=closed
DeviceAllow=/dev/physbuf-dax rw
ReadWritePaths=/sys/bus/pci/devices/0000:17:00.0

CapabilityBoundingSet=
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectControlGroups=yes
RestrictAddressFamilies=AF_UNIX
RestrictNamespaces=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
```

For huge pages, name _physbuf-huge.service_ instead, add _/run/physbuf-huge_ to
*ReadWritePaths=*, and allow *char-vfio* and _/dev/vfio/vfio_. For a GPU, allow
the _/dev/nvidia\*_ nodes.

Do not set *PrivateDevices=*, which hides the memory's node; *ProcSubset=pid*,
which hides _/proc/cmdline_ and _/proc/meminfo_; or *DynamicUser=*, which removes
named buffers and rings when the service stops.

# CONTAINERS

Do the set-up on the host. A container needs no capability, but it does need
_/sys_, read-only, from which the library gets sizes and addresses. It also needs
the group's number, since the names inside differ.

```
docker run --device /dev/physbuf-dax:/dev/physbuf-dax \\
	--volume /dev/physbuf-dax:/dev/physbuf-dax \\
	--ulimit memlock=-1 \\
	--group-add "$(getent group daq | cut -d: -f3)" IMAGE
```

Range locks belong to a device node. *--device* alone makes a new node, so the
bind mount is what keeps the host's programs and the container's out of each
other's ranges. For huge pages, mount _/run/physbuf-huge_ instead. To
share named buffers and rings with the host, use *--ipc host* and the same user
id. Docker's default seccomp profile denies io_uring, which is needed to pin
pages but not for device DAX or VFIO.

# WHAT SURVIVES A CRASH, A LOGOUT OR A REBOOT

[[ *Memory*
:[ *A crash*
:[ *A logout*
:[ *A reboot*
|  Device DAX, reserved
:  Yes
:  Yes
:  The address
|  Huge pages, set up at boot
:  Yes
:  Yes
:  The spec
|  Named, on hugetlb pages
:  Yes
:  Yes
:  No
|  Named, in /dev/shm
:  Yes
:  See below
:  No
|  huge:, anon:, dmaheap:
:  No
:  No
:  No

A card does not stop when its program crashes. If the memory does not survive,
the card then writes into pages that the kernel has reused, unless VFIO or the
card's driver holds them. Range locks end with the process, so a restarted
program can open the same memory. Device DAX is never cleared: it holds the last
user's data, sometimes across a reboot.

With *RemoveIPC=yes* in *logind.conf*(5), the default, systemd empties a user's
files from _/dev/shm_ at that user's last logout. That includes named rings, and
affects a service that runs as the same user. System users are exempt, and so is
a user after *loginctl enable-linger*.

# UNTESTED ON HARDWARE

The set-up, the rules and the service are tested with systemd, udev and an
emulated card, under QEMU. These are untested: the service with a GPU or with
huge pages, the container's command line, and the set-up on arm64. See also UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf*(7), *physbuf-files*(7), *physbuf-hugepages*(7),
*physbuf-reserved*(7), *systemd.exec*(5), *udev*(7)
