physbuf-hugepages(7)

# NAME

physbuf-hugepages - the memory that libphysbuf allocates

# DESCRIPTION

[[ *Spec*
:[ *Memory*
|  huge:1G
:  Pages from a hugetlb pool, or a refusal
|  anon:1G
:  Ordinary memory, on transparent huge pages where the kernel gives them
|  1G
:  A pool that has room, else the same as anon

None needs a privilege. New memory is zeroed and write-back. Several threads
fault all of it in during *physbuf_open*(3), so a shortage is an error there and
never a later *SIGBUS*. A child of *fork*(2) does not get the mapping.

Ordinary memory is locked if *RLIMIT_MEMLOCK* or *CAP_IPC_LOCK* allows, and
hugetlb pages are never swapped; *physbuf_flags*(3) says which holds. Locked
pages can still move. See *physbuf_physical_extent*(3) for addresses that hold.

## Page sizes

A buffer holds its size rounded up to its pages. *physbuf_page_size*(3) is the
size that was got: if any part of an *anon* buffer missed its transparent huge
page, it is the base page size.

Without *page=*, the pools are tried from the largest page down. A page above
2 MiB is passed over if it would waste more than an eighth of the size. A bare
size below a huge page takes ordinary pages. *huge:* then also tries the pools
whose pages are at most 2 MiB, at most twice the size, or the default size. To
share a page among small buffers, use a pool of blocks.

With *page=*, the buffer has that size of page or is refused.

## Filling a pool

```
echo 512 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
```

A refusal gives this command with the number that is needed. On a machine that
has run for long the kernel may find fewer pages, and those scattered. Pages of
1 GiB and long contiguous runs are best set aside at boot:

```
hugepagesz=1G hugepages=4
```

A cgroup can limit huge pages though the pool has them, and a refusal then names
the limit's file. Ordinary memory is checked against _/proc/meminfo_ and the
cgroup's memory limit, so that a request that cannot fit does not wake the OOM
killer.

## NUMA

*node=* and *near=* bind the pages before they are touched. Each node has its own
pools. A device whose node is unknown is no error, and binds nothing.

Without either, a policy from *numactl*(8) stands, and otherwise the calling
thread's node is preferred. *physbuf_node*(3) is -1 if the pages are on several.

## Contiguous buffers

*contiguous* takes more pages than it needs, sorts them by address, keeps a run
of neighbours in order and returns the rest. The result is pinned and checked
page by page, which needs *CAP_SYS_ADMIN*. With *dma_bits=* it looks for a run
within that width first. A refusal gives the longest run that was found.

While it searches it may hold every free page of a pool. Of ordinary memory it
borrows up to four times the size or 256 MiB, whichever is more, and never more
than half of what is available. It may round a small size up to a huge page.
Only reserved memory is sure to be contiguous.

## Named buffers

With *name=*, the first opener creates the buffer and later ones get the same
memory. A name has up to 64 letters, digits, dots, underscores and hyphens, and
starts with neither a dot nor a hyphen.

```
huge:1G,name=adc          create it, or open it
huge,name=adc,readonly    open it, whatever its size
```

A size, source, *page=* or node that differs from the existing buffer's is
*-EEXIST*. A bare size, as *physbuf_list*(3) gives it, fits either source. With the
size left out, a buffer on hugetlb pages has its size rounded up to those pages.
An opener with *readonly* never creates the buffer, and gets *-ENOENT*.

The buffer is the file _physbuf.UID.buffer.NAME_, with mode 0600. A link, or a
file of another user, is refused. The name appears only once the buffer is whole,
so a creator that dies leaves no pages, and creators that race get one buffer.
*physbuf_unlink*(3) removes it, and so does *rm*(1) on that file.

On ordinary memory the file is in _/dev/shm_, and counts as having base pages.
With _RemoveIPC=yes_, systemd deletes it when its user logs out.

On hugetlb pages it is in the first hugetlbfs mount for that page size that the
user can write to. libhugetlbfs finds the mount. It is loaded when a name is first
used, and reads the mounts once, so all users of a name must see the same ones.
Without a mount, a bare size takes ordinary memory.

```
mount -t hugetlbfs -o pagesize=2M,mode=1777 none /dev/hugepages
```

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf_open*(3), *physbuf_list*(3), *physbuf_physical_extent*(3),
*physbuf-spec*(7), *physbuf*(7)
