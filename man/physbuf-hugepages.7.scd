physbuf-hugepages(7)

# NAME

physbuf-hugepages - huge pages, NUMA, and contiguous and named buffers

# DESCRIPTION

The specs _SIZE_, *huge:*_SIZE_ and *anon:*_SIZE_ allocate zeroed, write-back pages.
Several threads fault all of them in during *physbuf_open*(3), so a shortage of memory
is an error from that call, never a later *SIGBUS*.

hugetlb pages are never swapped, and anonymous memory is locked if *RLIMIT_MEMLOCK* or
*CAP_IPC_LOCK* allows; *physbuf_flags*(3) tells. The kernel can still migrate locked
pages; see *physbuf_physical_extent*(3) for stable addresses.

A request for anonymous memory is checked against _/proc/meminfo_ and the cgroup's
limit, so that it does not trigger the OOM killer. The cgroup must also have 1/256 of
the size free for page tables, and up to 8 MiB of headroom. The check is repeated during
the allocation, so of two requests that do not fit together, one or both fail with
*-ENOMEM*. A process that allocates without such a check can still exceed the limit.

## Page sizes

A buffer occupies whole pages, whose size *physbuf_page_size*(3) returns. That is the
base page size if any part of an *anon* buffer did not get a transparent huge page.

Without *page=*, the library tries the pools from the largest page size down. It skips a
page size above 2 MiB that would waste more than an eighth of the buffer's size. A bare
size smaller than a huge page gets base pages. *huge:* then also tries the pools whose
page size is at most 2 MiB, at most twice the buffer's size, or the default. To share
one huge page among small buffers, use *physbuf_heap_create*(3) or
*physbuf_pool_create*(3).

## Adding pages to a hugetlb pool

```
echo 512 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
```

When a pool is too small, the error message gives this command with the number that is
needed, or names the cgroup's limit if that is the cause. After a long uptime the kernel
may find fewer pages, at scattered addresses. So reserve 1 GiB pages and long contiguous
runs at boot, with parameters such as *hugepagesz=1G hugepages=4*.

## NUMA

*node=* and *near=* bind the memory to a node before it is faulted in. Each node has its
own pools. If a device's node is unknown, *near=* succeeds and binds nothing. Without
either option, a policy from *numactl*(8) applies, and otherwise the calling thread's
node is preferred. *physbuf_node*(3) returns -1 if the pages are on several nodes.

## Contiguous buffers

With *contiguous*, the library allocates more pages than it needs, maps a physically
adjacent run in order, and frees the rest. It then pins the buffer and verifies every
page. With *dma_bits=*, it first looks for a run within that width. If it fails, the
message gives the longest run. Only reserved memory and device DAX are sure to succeed.

The search may hold every free page of a hugetlb pool. With anonymous memory it uses up
to four times the size or 256 MiB, whichever is more, but at most half of the available
memory. It may round a small size up to a huge page. It needs root, which can do it at
boot for other users; see *physbuf-deploy*(7).

## Named buffers

With *name=*, the first open creates the buffer, and later opens map the same pages. A
name has up to 64 letters, digits, dots, underscores and hyphens, and does not start
with a dot or a hyphen.

```
huge:1G,name=adc          create it, or open it
huge,name=adc,readonly    open it, whatever its size
```

If the size, source, *page=* or node differs from the existing buffer's, the open fails
with *-EEXIST*. A bare size, as *physbuf_list*(3) reports it, matches either source. If
*huge* or *anon* has no size, that of a buffer on hugetlb pages is rounded up to those
pages. With *readonly*, a buffer that does not exist gives *-ENOENT*.

The buffer is the file _physbuf.UID.buffer.NAME_, with mode 0600, or 0640 with *group=*.
A link or another user's file is rejected. The name appears only once the buffer is
complete, so a creator that dies leaks no pages, and creators that race all get the same
buffer. *physbuf_unlink*(3) removes the buffer, and so does *rm*(1) on that file.

Without hugetlb pages, the file is in _/dev/shm_, and is reported as having base pages.
With them, it is in the first hugetlbfs mount for that page size that the user can write
to. libhugetlbfs reads the mounts only once, when a name is first used. If the buffer is
in any other mount, the open fails with *-EEXIST*, and gives a *file:* spec for it.
Without a usable mount, such as this one, a bare size uses _/dev/shm_.

```
mount -t hugetlbfs -o pagesize=2M,mode=1777 none /dev/hugepages
```

# SEE ALSO

*physbuf_open*(3), *physbuf_list*(3), *physbuf-spec*(7), *physbuf*(7)
