physbuf(1)

# NAME

physbuf - look at DMA memory, and find out why copies from it are slow

# SYNOPSIS

*physbuf info* [*--device* _PCI_] [*--all*] _SPEC_++
*physbuf why* _SPEC_ | *--pid* _PID_++
*physbuf doctor* [*--no-gpu*]++
*physbuf reserve* [*--dma-bits* _N_] _SIZE_ | *--check* _LINE_++
*physbuf copy* [*--size* _SIZE_] [*--short*] _FROM_ _TO_++
*physbuf bench* [*--write*] [*--force*] [*--size* _SIZE_] [*--no-gpu*] [_SPEC_]

# DESCRIPTION

A _SPEC_ names memory, such as _1G_, _huge:1G_, _reserved_ or _gpu:1G_; see
*physbuf-spec*(7). No verb changes the machine's settings: it prints the command
that would. Options may come before or after operands, and "--" ends them. Every
verb takes these:

*--json*
	Print one JSON object on standard output. See JSON below.

*-h*, *--help*
	Show the verb's options and examples.

*-V*, *--version*
	Show the version.

Control characters and invalid UTF-8 in a path or a process name are shown as
\\xNN, and are quoted in the commands that are printed.

# VERBS

## info

Opens _SPEC_ and shows its source, size, cache type, pages, NUMA node, extents and
standing with CUDA. The contents do not change. CUDA starts only if the spec asks
for it, as with _cuda=on_. Where extents cannot be had, it says why.

*--device* _PCI_
	Show the bus addresses for this device in place of physical ones, or fail.

*--all*
	List every extent, not only the first 8. JSON always does.

## why

Says why copies from _SPEC_ are slow, and what to do; *physbuf-findings*(7) lists
the answers. It considers a copy of at most 64 MiB to the GPU, or to ordinary
memory if there is none, and times that copy if the memory is known to be RAM. It
never writes to the buffer.

*--pid* _PID_
	Look at the device, DAX and hugetlb mappings of a running program instead.
	The program is not stopped, and its memory is not touched.

## doctor

Shows what the machine offers, then what is set up wrongly, the worst first;
*physbuf-doctor*(7) lists the findings. Without root it says what it could not see.

*--no-gpu*
	Do not start CUDA. Otherwise it makes a context on GPU 0, to time that.

## reserve

Proposes a _memmap=_ for _SIZE_ bytes that is safe on this machine, spelt for each
boot loader; see *physbuf-reserved*(7). It needs no root.

*--dma-bits* _N_
	Stay within reach of a card with _N_ address bits.

*--check* _LINE_
	Say instead what _LINE_ would do here, before the reboot. It is a kernel
	line, a "linux" command of grub.cfg, or some or all of /etc/default/grub.

## copy

Copies all of _FROM_ to the start of _TO_. An operand is a spec if it starts with
_huge_, _anon_, _reserved_, _dax_, _file_ or _gpu_, and then has ":", "," or nothing.
Anything else is a path, such as _./reserved_ or _1G_, and "-" is standard input or
output. /dev/mem is refused under any name, and so is a terminal for output. A path
is created or replaced, and is on the disk when the command ends; _file:PATH_ is
mapped, and keeps its size. A named buffer must exist to be copied from. Anywhere
else, in any verb, a spec with a size and a new name creates a buffer that stays;
*physbuf-hugepages*(7) says how to remove it.

Input must fill a buffer exactly. If its size can be known, input that is too long
or too short is refused before anything is written, as is a copy onto itself. A
pipe's length shows only at its end, so the error then says how much was written.
So does that for a full disk.

Where DMA is not coherent, it syncs the buffer before reading and after writing.
It prints nothing, except progress and the rate on a terminal. Memory that the
command allocates ends with it, unless the spec has _name=_.

*--size* _SIZE_
	Copy only the first _SIZE_ bytes.

*--short*
	Accept input that ends early, and leave the rest of the buffer as it is.

## bench

Times *physbuf_copy*(3) between the buffer, ordinary memory ("host") and the GPU,
beside the call that it replaces: memcpy or cudaMemcpy. Sizes go up by fours from
4 KiB to 256 MiB or the buffer's size, so that cliffs show. A row has the route, the
threads, both rates and a bar, with "|" at the plain call's rate. The time to open
and prepare the buffer comes first. Without _SPEC_ it allocates 256 MiB, and also
times copies between ordinary memory and the GPU.

A rate counts each byte once, in units of 1000, and is the median of up to five
rounds. Every page that may be written is written first, because untouched memory
reads faster than any RAM. cudaMemcpy is timed before the buffer is registered,
unless the spec registers it at open. A plain call that would take long is timed on
a part of the size, and one that may fault, on arm64's uncached memory, is left out.

Memory that the command did not allocate, or that has a name, is only read.

*--write*
	Also time writes to it, which destroy what it holds.

*--force*
	Allow memory that is not known to be RAM. A read of a device's memory may
	pop a FIFO or clear a flag.

*--size* _SIZE_
	Time this size alone.

*--no-gpu*
	Do not start CUDA.

# JSON

Members keep their names and meanings, and more may be added. Sizes are in bytes.
An address is a string such as "0x1fc000000". What is unknown or does not apply is
null. A member whose name ends in "refusal" says why something could not be had.

A failure gives only *error*, which has *message* and *code*: an errno's name such as
"EBUSY", or "usage". When *copy* writes its data to standard output, its JSON goes to
standard error. *--version* gives *version*.

## info

*spec*, *source*, *size*, *held_size*, *page_size*, *node*, *gpu*
	The operand, and what the handle's accessors say.

*cache*, *cache_evidence*
	"write-back", "write-combining", "uncached" or "unknown", and how that is known.

*readonly*, *locked*, *stable*, *needs_sync*, *direct_io*
	The bits of *physbuf_flags*(3).

*cuda*, *cuda_refusal*
	"untried", "staged", "registered", "registered-io", "borrowed" or "device".

*extents*, *extents_refusal*, *device*
	A list of *address* and *size*, in the buffer's order, as *device* sees them if
	one was given.

## why

*healthy*, *findings*
	As in *physbuf_explain*(3), which describes the members below too.

*spec*, *size*, *route*, *threads*, *mover*, *from*, *to*
	For a spec: the copy that was considered.

*pid*, *name*, *mappings*
	For a process. Each mapping is like *from*.

## doctor

*healthy*, *findings*
	Whether nothing is worse than a note, and a list of *id*, *severity* ("note",
	"warning" or "problem"), *cause*, *evidence*, *cost*, *bytes_per_second*,
	*measured*, *remedy* and *command*.

*kernel*, *privileged*, *lockdown*
	The release; whether it ran with CAP_SYS_ADMIN; whether lockdown is on.

*reservations*
	A list of *address*, *size*, *spec* and *confirmed*, which is false without root.

*devmem*
	*usable* by this process, and *refusal*.

*huge_pools*
	A list of *page_size*, *total_pages*, *available_pages* and *cgroup_room*, the
	bytes that the cgroup may still take, or null for no limit.

*huge_files*
	A list of *path*, *size* and *in_use*, for the files on hugetlbfs that hold pages.

*transparent_huge_pages*
	"always", "madvise" or "never".

*memlock*
	*limit*, or null for none, and *exempt*, by CAP_IPC_LOCK.

*iommu*
	The counts *translated_devices*, *passthrough_devices* and *vfio_devices*.

*nvidia_driver*, *cuda*
	The driver's version; and *version*, the newest CUDA that it supports,
	*driver_seconds* and *context_seconds* to start, and *refusal*.

*gpus*
	A list of *index*, *name*, *pci*, *node*, *memory_size*, *bar1_size*, *copy_engines*,
	*gpudirect_rdma*, *dmabuf*, *persistence_mode* and *link*. That has the PCIe
	*generation* now, the *max_generation* of GPU and slot together, the GPU's own
	*device_generation*, and *width* and *max_width* in lanes.

## reserve

*parameter*, *address*, *size*, *spec*
	The word for the kernel, unescaped; its range; what opens it after the reboot.

*spellings*
	*kernel*, *grub_cfg*, *grub_defaults_single_quoted*, *grub_defaults_double_quoted*
	and *without_dollar*, which is null where KASLR would not avoid that form.

*remove*
	The words to delete first, if the running line is harmful.

*kernel_line*, *harmful*, *ram*, *reservations*, *faults*
	With *--check*, in place of those: what reaches the kernel; the verdict; the
	RAM left to Linux; a list of *address*, *size* and *spec*; and a list of *id*,
	*harmful*, *cause* and *remedy*.

## copy

*size*, *seconds*, *bytes_per_second*
	What was copied, and how fast, with the final flush.

## bench

*spec*, *source*, *size*, *cache*, *cuda*
	As for *info*.

*written*, *gpu_refusal*
	Whether the buffer was written, and why no GPU took part.

*open_seconds*, *cuda_seconds*, *prepare_seconds*
	The time to open the buffer, to start CUDA, and for *physbuf_prepare*(3).

*copies*
	A list of *from* and *to* ("buffer", "host" or "gpu"), *size*, *route*, *threads*,
	*bytes_per_second* and *plain*. That has *call*, the *size* that it was timed on,
	and *bytes_per_second*.

# EXIT STATUS

*0*
	All is fine, or there are only notes and warnings.

*1*
	A failure, including one to write the output; a finding of severity
	"problem"; or a checked line that is harmful or reserves nothing.

*2*
	Wrong usage, such as a malformed spec.

# ENVIRONMENT

*NO_COLOR*
	Unless it is empty, there is no colour. Nor is there with *TERM* unset or
	"dumb", or when standard output is not a terminal.

*PHYSBUF_THREADS*
	The most threads that work on one copy.

# EXAMPLES

Reserve 4 GiB, check the edit before the reboot, and check the machine after it:

```
physbuf reserve 4G
physbuf reserve --check "$(cat /etc/default/grub)"
sudo physbuf doctor
```

Find out why a program reads its card's buffer slowly, and what it could reach:

```
sudo physbuf why --pid "$(pidof capture)"
sudo physbuf bench reserved
```

Save a capture, and look at its start:

```
sudo physbuf copy reserved shot.raw
sudo physbuf copy --size 256 reserved - | hexdump -C
```

# SEE ALSO

*physbuf*(7), *physbuf-spec*(7), *physbuf-doctor*(7), *physbuf-findings*(7),
*physbuf-reserved*(7)
