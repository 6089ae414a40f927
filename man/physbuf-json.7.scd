physbuf-json(7)

# NAME

physbuf-json - what the physbuf command prints with --json

# DESCRIPTION

With *--json*, each verb of *physbuf*(1) prints one object on standard output, or on
standard error if *copy* or *cat* writes its data there. Members keep their names and
meanings, and later versions may add more.

Sizes are in bytes. An address is a string such as "0x1fc000000". A value that is
unknown or does not apply is null. A member whose name ends in "refusal" is an error
message that says why something is unavailable.

On failure the object has only *error*, with a *message* and a *code*: an errno's name,
such as "EBUSY", or "usage". *--version* gives *version* and *doctor*'s *features*.

## capture, replay, receive, record, cat, send, verify, copy

*size*, *seconds*, *bytes_per_second*
	The amount of data, the time and the throughput. They include the final flush of
	a recording or a copy, but not the wait for a writer or for readers.

*lost*
	For *capture*, the bytes that were dropped. For the others but *replay* and
	*copy*, the bytes in all the gaps.

*writer_died*
	For all but *capture*, *replay* and *copy*: whether the stream ended unfinished.

*missing*, *missing_seconds*
	For *record --last*, with a size or a time: how much of it the ring lacked.

*missed_streams*
	With *--follow*: the number of streams that ended before they could be read.

*unknown_header*, *outdated_header*
	For *record* and *send*: the bytes whose header the ring could not give, and the most
	that were taken before an update that applies to them.

*unsent*
	For *send*: the bytes that went to no receiver.

*errors*
	For *verify*: the number of places where the pattern breaks.

## ls, top, rm

*buffers*
	For *ls*: a list of *name*, *owner*, *size*, *page_size* and *in_use*.

*rings*
	For *ls* and *top*: a list of *name* (without the owner), *owner*, *size*,
	*state* ("running", "finished", "abandoned" or "replaced"), *writer* ("cpu",
	"card" or "watched"), the writer's *pid*, the published *position*, the number
	of *frames*, the bytes that are *missing*, the part of those that is
	*estimated*, the number of publishes with the *lead_exceeded*, *header* and
	*readers*. *top* adds *bytes_per_second*.

	*header* is an object of strings, as it is at the published position. *readers*
	is a list of *pid*, *command*, *mode* ("holding" or "lossy"), *position*, *lag*
	and *lost*.

*removed*
	For *rm*: the number of names.

## peek

*offset*, *size*, *data*
	The range, and its bytes as a string of hexadecimal digits.

*changes*, *part_size*
	With *--changes*, in place of *data*: a list of *offset* and *size*, and the
	size of the parts that were compared.

## doctor

*healthy*, *findings*
	Whether no finding is more severe than a note, and a list of *id*, *severity*
	("note", "warning" or "problem"), *cause*, *evidence*, *cost*,
	*bytes_per_second*, *measured*, *remedy* and *command*.

*features*
	Whether the build has each of *cuda*, *gather-kernel*, *vulkan*, *uring*,
	*hugetlbfs*, *json-c*, *archive*, *sndfile* and *zmq*; see *physbuf-install*(7).

*kernel*, *privileged*, *lockdown*, *devmem*
	The kernel release; whether the command had CAP_SYS_ADMIN; whether lockdown is
	on. *devmem* has whether /dev/mem is *usable* by this process, and *refusal*.

*reservations*
	A list of *address*, *size*, *spec* and *confirmed* (false without root).

*memory*
	A list of *kind* ("anon", "huge", "reserved", "dax", "pmem", "soft-reserved" or
	"dmaheap"), the device's *name*, *size*, *spec*, *needs_root*, the *group* whose
	members need no root, *addresses_need_root* and *zero_copy*. A spec may have the
	word SIZE to fill in. If the memory cannot be opened yet, *spec* is null and
	*obstacle* says why.

*huge_pools*
	A list of *page_size*, *total_pages*, *available_pages* and *cgroup_room*: the
	bytes that the cgroup may still allocate, or null for no limit.

*huge_files*, *transparent_huge_pages*
	A list of *path*, *size* and *in_use* for the files on hugetlbfs that hold
	pages; and "always", "madvise" or "never".

*memlock*
	The *limit* (null for none), and whether the process is *exempt* (CAP_IPC_LOCK).

*iommu*
	The counts *translated_devices*, *passthrough_devices* and *vfio_devices*.

*cards*
	A list of *pci*, *driver* (null for none) and *bus_master*, for the devices that
	*physbuf-doctor*(7) describes.

*nvidia_driver*, *cuda*
	The driver's version. *cuda* has the newest CUDA *version* that it supports, the
	startup times *driver_seconds* and *context_seconds*, and *refusal*.

*gpus*
	A list of *index*, *name*, *pci*, *node*, *memory_size*, *bar1_size*,
	*copy_engines*, *gpudirect_rdma*, *dmabuf*, *persistence_mode* and *link*. The
	link has the current PCIe *generation*, the *max_generation* of GPU and slot
	together, the GPU's own *device_generation*, and *width* and *max_width* in lanes.

## reserve

*parameter*, *address*, *size*, *spec*
	The kernel parameter, unescaped; the range that it reserves; and the spec that
	opens the range after the reboot. The parameter goes at the end of the command
	line, and can be several words, such as pools that are written anew.

*spellings*
	The parameter as it must be written in each place: *kernel*, *grub_cfg*,
	*grub_defaults_single_quoted*, *grub_defaults_double_quoted* and
	*without_dollar*. The last is null where KASLR would not avoid such a range.

*remove*
	The parameters to delete first, because they are harmful or are replaced.

*boot*
	How to add the parameter here. *loader* is "grub", "grub-bls", "systemd-boot" or
	"extlinux". *text* is what to add to *file*, *commands* is a list of what to run
	next, and *note* is about another file that matters. The text and the commands
	may repeat parameters that the machine has, so that those survive.

*advice*
	The *memory* that suits the machine ("dax", "huge" or "reserved"), the *reason*,
	the *command* that sets it up, and the spec of large enough *existing* memory.

*setup*, *usable_size*, *booted*
	With *--dax* or *--huge*, these replace *advice*: the shell script to run as
	root after the reboot; the size of the buffer; and whether the running kernel
	has the parameter already. With *--huge*, *address* is null.

## reserve --check

*kernel_line*, *harmful*, *ram*, *set_aside*
	The command line that the kernel receives; whether it is harmful; the RAM left
	to Linux; and the part of that which huge pages and the like take.

*reservations*, *faults*
	Lists of *address*, *size* and *spec*; and of *id*, *harmful*, *cause* and
	*remedy*.

*entries*
	For each boot entry, its *title* and *kernel_line*, whether it is *harmful*, and
	whether it harmlessly *reserves* memory.

## info

*spec*, *source*, *size*, *held_size*, *page_size*, *node*, *gpu*
	The operand, and the buffer's properties as in *physbuf_data*(3).

*readonly*, *locked*, *stable*, *needs_sync*, *direct_io*
	The bits of *physbuf_flags*(3).

*cache*, *cache_evidence*
	"write-back", "write-combining", "uncached" or "unknown", and the evidence.

*cuda*, *cuda_refusal*, *cuda_pins*
	The registration mode: "untried", "staged", "registered", "registered-io",
	"borrowed" or "device". For "registered" and "borrowed", *cuda_pins* says
	whether the registration pins the pages; see *physbuf-cuda*(7).

*extents*, *extents_refusal*
	A list of *address* and *size*, in buffer order.

*device*, *driver*, *bus_master*
	With *--device*: the device whose bus addresses those are; the driver that has
	it, or null for none; and whether it may start DMA.

## why

For a spec, the object has *spec* and the report of *physbuf_explain*(3): *healthy*,
*findings*, *size*, *route*, *threads*, *mover*, *from* and *to*. For a process it has
*healthy*, *findings*, *pid*, *name* and *mappings*, each of which is like *from*.

## bench

*spec*, *source*, *size*, *cache*, *cuda*, *written*, *gpu_refusal*
	As for *info*; then whether the buffer was written, and why no GPU was used.

*open_seconds*, *cuda_seconds*, *prepare_seconds*
	The time to open the buffer, to initialize CUDA, and for *physbuf_prepare*(3).

*copies*, *cold_copies*
	A list of *from* and *to* ("buffer", "host" or "gpu"), *size*, *route*,
	*threads*, *bytes_per_second* and *plain*. That is the baseline, with its
	*call*, the *size* that it was timed on, and *bytes_per_second*.

*pinned_bytes_per_second*, *feeds*
	With *--stream*, in place of *copies*: the baseline, and a list of *block_size*,
	*mode* ("single", "many" or "paced"), *bytes_per_second*, *cores* and *lost*.

# SEE ALSO

*physbuf*(1), *physbuf_explain*(3), *physbuf_ring_status*(3)
