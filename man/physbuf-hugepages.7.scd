physbuf-hugepages(7)

# NAME

physbuf-hugepages - huge pages and other memory that libphysbuf allocates

# DESCRIPTION

[[ *Spec*
:[ *Memory*
|  huge:1G
:  Pages from a hugetlb pool, or an error
|  anon:1G
:  Anonymous memory, on transparent huge pages where the kernel provides them
|  1G
:  A hugetlb pool with enough free pages, or else the same as anon

None of these needs a privilege. New memory is zeroed and write-back. Several
threads fault all of it in during *physbuf_open*(3), so a shortage of memory is
an error from that call, never a later *SIGBUS*. A child of *fork*(2) does not
inherit the mapping.

Anonymous memory is locked if *RLIMIT_MEMLOCK* or *CAP_IPC_LOCK* allows, and
hugetlb pages are never swapped. *physbuf_flags*(3) says whether a buffer is
locked. The kernel can still migrate locked pages; see
*physbuf_physical_extent*(3) for stable addresses.

## Page sizes

A buffer occupies its size rounded up to whole pages. *physbuf_page_size*(3)
returns the actual page size. If any part of an *anon* buffer did not get a
transparent huge page, that is the base page size.

Without *page=*, the library tries the pools from the largest page size down. It
skips a page size above 2 MiB that would waste more than an eighth of the
buffer's size. A bare size smaller than a huge page gets base pages. *huge:*
then also tries the pools whose page size is at most 2 MiB, at most twice the
buffer's size, or the default. To share one huge page among small buffers, use
*physbuf_heap_create*(3) or *physbuf_pool_create*(3).

With *page=*, the buffer has that page size, or the open fails.

## Adding pages to a hugetlb pool

```
echo 512 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
```

When a pool is too small, the error message gives this command with the number
that is needed. After a long uptime, memory is fragmented, and the kernel may
find fewer pages, at scattered addresses. So the message also gives the boot
parameters. Reserve 1 GiB pages and long contiguous runs that way:

```
hugepagesz=1G hugepages=4
```

A cgroup can limit huge pages even though the pool has enough. The error message
then names the limit's file. A request for anonymous memory is checked against
_/proc/meminfo_ and the cgroup's memory limit, so that one that cannot fit does
not trigger the OOM killer. The cgroup must also have 1/256 of the size free for
page tables, and up to 8 MiB of headroom. The check is repeated while the pages
are allocated, so of two requests that do not fit together, one or both fail
with *-ENOMEM*. The kernel has no way to reserve this memory, so a process that
allocates without such a check can still exceed the limit.

## NUMA

*node=* and *near=* bind the memory to a node before it is faulted in. Each node
has its own pools. If a device's node is unknown, *near=* succeeds and binds
nothing.

Without either option, a policy from *numactl*(8) applies, and otherwise the
calling thread's node is preferred, except under a seccomp filter.
*physbuf_node*(3) returns -1 if the pages are on several nodes.

## Contiguous buffers

With *contiguous*, the library allocates more pages than it needs, sorts them by
physical address, maps a run of adjacent pages in order, and frees the rest. It
then pins the buffer and verifies every page, which needs *CAP_SYS_ADMIN*. With
*dma_bits=*, it first looks for a run within that address width. If it fails,
the message gives the longest run that it found.

During the search the library may hold every free page of a hugetlb pool. With
anonymous memory it temporarily uses up to four times the size or 256 MiB,
whichever is more, but never more than half of the available memory. It may
round a small size up to a huge page. Only reserved memory and device DAX are
guaranteed to be contiguous. *physbuf reserve* _SIZE_ *--huge* has root do the
search at boot, for users without the capability; see *physbuf-deploy*(7).

## Named buffers

With *name=*, the buffer is shared memory: the first open creates it, and later
opens map the same pages. A name has up to 64 letters, digits, dots, underscores
and hyphens, and does not start with a dot or a hyphen.

```
huge:1G,name=adc          create it, or open it
huge,name=adc,readonly    open it, whatever its size
```

If the size, source, *page=* or node differs from the existing buffer's, the
open fails with *-EEXIST*. A bare size, as *physbuf_list*(3) reports it, matches
either source. If the spec omits the size, a buffer on hugetlb pages has its
size rounded up to those pages. With *readonly*, the open never creates the
buffer, and fails with *-ENOENT* if it does not exist.

The buffer is the file _physbuf.UID.buffer.NAME_, with mode 0600, or 0640 with
*group=*. The library
rejects a link or another user's file. The name appears only once the buffer is
complete, so a creator that dies leaks no pages, and creators that race all get
the same buffer. *physbuf_unlink*(3) removes the buffer, and so does *rm*(1) on
that file.

Without hugetlb pages, the file is in _/dev/shm_, and is reported as having base
pages. With _RemoveIPC=yes_, systemd deletes it when its user logs out.

With hugetlb pages, the file is in the first hugetlbfs mount for that page size
that the user can write to. libhugetlbfs finds the mount. It is loaded when a
name is first used, and reads the mounts only once. If the buffer exists in any
other hugetlbfs mount, the open fails with *-EEXIST*, and gives a *file:* spec for it.
Without a usable mount, a bare size uses _/dev/shm_.

```
mount -t hugetlbfs -o pagesize=2M,mode=1777 none /dev/hugepages
```

# UNTESTED ON HARDWARE

See UNTESTED ON HARDWARE in *physbuf*(7).

# SEE ALSO

*physbuf_open*(3), *physbuf_list*(3), *physbuf_physical_extent*(3),
*physbuf-spec*(7), *physbuf*(7)
