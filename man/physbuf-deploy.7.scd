physbuf-deploy(7)

# NAME

physbuf-deploy - choosing memory, privileges, and running an acquisition without root

# DESCRIPTION

*On x86, use device DAX.* It is RAM set aside at boot, like *reserved*, but it has page
structures. So CUDA can page-lock it, *O_DIRECT* works, and it needs no _/dev/mem_. Use
huge pages where the kernel lacks the DAX drivers, and on arm64. On a board whose driver
imports a dma-buf, use *dmaheap:cma*. *physbuf reserve* _SIZE_ says which memory suits
the machine, and *physbuf doctor* lists what is there, and who can open it.

```
Memory               Contiguous  Non-root address   To a GPU
Device DAX           Yes         Yes                Zero-copy
Huge pages, at boot  Yes         Through VFIO       Zero-copy
huge:, anon:         For root    Through VFIO       Zero-copy
reserved             Yes         No                 A CPU copy
dmaheap:cma          Yes         Its driver has it  A CPU copy
```

The choice also decides what survives. *physbuf_close*(3) says what a crash means for a
card that is still running.

```
Memory                   A crash  A logout   A reboot
Device DAX, reserved     Yes      Yes        The address
Huge pages, at boot      Yes      Yes        The spec
Named, on hugetlb pages  Yes      Yes        No
Named, in /dev/shm       Yes      See below  No
huge:, anon:, dmaheap:   No       No         No
```

With *RemoveIPC=yes*, the default of *logind.conf*(5), systemd empties a user's files
from _/dev/shm_ at the last logout, even under a running service. That includes named
rings. System users are exempt, and so is a user after *loginctl enable-linger*.

# SETTING UP DEVICE DAX

*physbuf-tutorial*(7) has the steps. *physbuf reserve --dax* prints a
*memmap=*_SIZE_*!*_ADDRESS_ parameter, which needs no escaping, and the edit for this
machine's boot loader; see *physbuf-boot*(7). After the reboot, root runs the script
that *--setup* prints. For members of the *--group*, the spec *dax:/dev/physbuf-dax*
opens the memory and gives its addresses. Programs can divide it with *offset=* and
*size=*.

The set-up needs *ndctl*(1), systemd and udev. It creates a missing group, and installs
these files. To undo it, disable the unit, and remove the files and the parameter.

_/etc/physbuf/dax.sh_, _/etc/systemd/system/physbuf-dax.service_
	They convert the range at each boot, because its metadata is lost at power-off.
	They fail rather than erase a range in which *wipefs*(8) finds a file system or
	another signature.

_/etc/udev/rules.d/90-physbuf-dax.rules_
	It finds the device by its address, links _/dev/physbuf-dax_ to it, and gives
	the group the node and the sysfs files _resource_ and _mappingN/\*_. A machine
	gets one such device: remove this rule to set up another range.

The range is up to 18 MiB larger than _SIZE_, and its page structures take another 1.6%
from Linux's own RAM. A *memmap=* with *!* that is large enough and not mounted is used
as it is. Every other reservation stays, and the command fails if the new range does not
fit beside them.

# SETTING UP HUGE PAGES

*--huge* takes the same steps, with *hugepages=* as the parameter, and gives the spec
*file:/run/physbuf-huge/buffer*. At each boot, _physbuf-huge.service_ runs
_/etc/physbuf/huge.sh_, which keeps physically adjacent pages in that file. That needs
libhugetlbfs, and for more than one page, io_uring. If too few are adjacent, the unit
fails and gives the longest run; raise *hugepages=*, or use device DAX. A member of the
group gets bus addresses only through VFIO.

From 128 MiB up, the pages are the largest of at most 1 GiB that fit. With smaller
pages, the pool gets half as many again, to choose from. On a NUMA machine they are on
the first node; change the number before the colon to move them. They are added to the
machine's pools, unless the running kernel's command line already gives enough free
pages: the buffer then takes those, though an idle program may need them. If
*vm.nr_hugepages* lowers the pool during the boot, the unit raises it again.

# PRIVILEGES

```
Memory                To open             To get its addresses
A size, huge:, anon:  Nothing             CAP_SYS_ADMIN, pinning
A file in memory      Access to the file  CAP_SYS_ADMIN, pinning
dax:                  Access to the node  Root, or the udev rule
reserved              Root, no lockdown   Nothing more
A PCI resource        Root, no lockdown   Nothing more
UIO, physical map     Access to the node  Nothing more
UIO, kernel pages     Access to the node  CAP_SYS_ADMIN, pinning
u-dma-buf             Access to the node  Nothing more
dmaheap:              Access to the node  Not available
A dma-buf             The descriptor      Not available
A file on a disk      Access to the file  Not available
gpu:                  Access to the GPU   Not available
```

Pinning needs io_uring, and either *CAP_IPC_LOCK* or a large enough *RLIMIT_MEMLOCK*.
*contiguous* needs the same privileges as addresses do. Addresses from VFIO need no
capability, only an *RLIMIT_MEMLOCK* of the buffer's size. Adding pages to a hugetlb
pool needs root, once.

For *reserved*, root means *CAP_SYS_RAWIO* and *CAP_SYS_ADMIN* outside any user
namespace, and access to _/dev/mem_, for writing unless the spec has both *readonly* and
*nonexclusive*. Lockdown, which Secure Boot turns on, forbids _/dev/mem_ even to root
with *iomem=relaxed*.

Registering _/dev/mem_ or a BAR with CUDA needs *CAP_SYS_ADMIN*, or the nvidia module's
*NVreg_RegistryDwords="PeerMappingOverride=1"*. Otherwise copies are staged. The full
UDP receive queue of *physbuf-capture*(7) needs *CAP_NET_ADMIN*, or a larger
*net.core.rmem_max*.

## Other users' data

*Reserved and DAX memory is not cleared*, at boot, at open or at close. It holds what
the last user or the card left there, sometimes across a reboot, and the next user sees
your data. *physbuf_fill*(3) clears it. New GPU memory is not cleared either.

*A DAX device or a file that a group can open is never private.* Every member can read
all of it, including another member's ring, and overwrite it if its mode allows, as the
set-up's does. Give users who must be kept apart a device each.

Named buffers, and a ring's header and positions, are private to their owner and root.
To let a group attach, as _USER_/_RING_, give *group=daq* to *physbuf_ring_create_ex*(3)
and in a named buffer's spec, or *--group daq* to the command. *physbuf_ring_attach*(3)
says what members can then do. A name cannot lead outside its directory, and links are
not followed. But a spec can name any file or reservation, so *a privileged program must
not accept a spec from an untrusted user*.

## Access to a card

With an IOMMU, bind the card to vfio-pci and give the group its _/dev/vfio/N_. As root,
these commands bind it until the next boot. Omit the *unbind* line if it has no driver.

```
pci=0000:17:00.0
modprobe vfio-pci
echo vfio-pci > /sys/bus/pci/devices/$pci/driver_override
echo $pci > /sys/bus/pci/devices/$pci/driver/unbind
echo $pci > /sys/bus/pci/drivers_probe
```

Without an IOMMU, give the group the card's sysfs files, which lockdown does not allow,
and with uio_pci_generic, read access to _/dev/uioN_. *physbuf_device_open*(3) needs
nothing else. *Whoever controls a card that no IOMMU confines can read and write all
memory*, so trust that group as you do root.

```
# /etc/udev/rules.d/90-card.rules
ACTION=="add", SUBSYSTEM=="pci", \\
	ATTR{vendor}=="0x1234", ATTR{device}=="0x11e8", \\
	RUN+="/bin/chgrp daq /sys%p/config /sys%p/resource0", \\
	RUN+="/bin/chmod g+rw /sys%p/config /sys%p/resource0"
ACTION!="remove", SUBSYSTEM=="vfio", MODE="0660", \\
	RUN+="/bin/chgrp daq %N"
```

A dma-buf heap needs only read access to its node, and its users can allocate memory
that no cgroup counts. These rules avoid *GROUP=*, for which udev 258 drops the whole
rule unless the group is a system group.

```
# /etc/udev/rules.d/90-dma-heap.rules
ACTION!="remove", SUBSYSTEM=="dma_heap", MODE="0660", \\
	RUN+="/bin/chgrp daq %N"
```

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
*ReadWritePaths=*, and allow *char-vfio* and _/dev/vfio/vfio_. For a GPU, allow the
_/dev/nvidia\*_ nodes. Do not set *PrivateDevices=*, which hides the memory's node;
*ProcSubset=pid*, which hides _/proc/cmdline_ and _/proc/meminfo_; or *DynamicUser=*,
which removes named buffers and rings when the service stops.

# CONTAINERS

Do the set-up on the host. A container needs no capability, but it needs _/sys_,
read-only, for sizes and addresses, and the group's number, since the names inside
differ.

```
docker run --device /dev/physbuf-dax:/dev/physbuf-dax \\
	--volume /dev/physbuf-dax:/dev/physbuf-dax \\
	--ulimit memlock=-1 \\
	--group-add "$(getent group daq | cut -d: -f3)" IMAGE
```

Range locks belong to a device node, and *--device* alone makes a new one. So the bind
mount is what keeps the host's programs and the container's out of each other's ranges.
For huge pages, mount _/run/physbuf-huge_ instead. To share named buffers and rings with
the host, use *--ipc host* and the same user id. Docker's default seccomp profile denies
io_uring, which device DAX and VFIO do not need.

# SEE ALSO

*physbuf*(1), *physbuf-files*(7), *physbuf-threads*(7), *systemd.exec*(5), *udev*(7)
