physbuf-performance(7)

# NAME

physbuf-performance - measured bandwidth and latency, and the thresholds between routes

# DESCRIPTION

The machine is a virtual one with 16 cores of an Emerald Rapids Xeon, an H200 on PCIe 5
x16, driver 580, CUDA 13.0, and Linux 6.18 with transparent huge pages on request. It
shares its memory bandwidth with others, and a pinned copy to the GPU varies between 47
and 55 GB/s. So compare a figure only with its own _baseline_: the call that the library
replaces, timed beside it with default settings. A GB is 10^9 bytes, and each byte of a
copy counts once. "us" is microseconds.

_Pinned_ is the same copy with memory from *cudaHostAlloc*(), which fills the link.
_Pageable_ memory is from *malloc*(3), and is staged through bounce buffers. Reserved
memory takes that route by default, but is not measured itself.

# STREAMS TO A GPU

The table gives a feed's GB/s, and in brackets its ratio to a pinned copy of 1 GiB. A
_registered_ ring is pinned for CUDA. A _staged_ one is *1G,cuda=off*, which takes the
route of reserved memory.

```
Block                     Registered       Staged
4 KiB                     6.9 (0.13)   5.6 (0.10)
16 KiB                   25.6 (0.47)  16.3 (0.30)
64 KiB                   50.7 (0.94)  32.5 (0.60)
256 KiB                  51.4 (0.95)  37.5 (0.69)
1 MiB                    50.5 (0.93)  37.2 (0.69)
4 MiB                    51.4 (0.95)  37.0 (0.68)
16 MiB                   51.7 (0.95)  36.3 (0.67)
4 KiB, many at a time    52.0 (0.96)  37.4 (0.69)
```

Below 64 KiB, the CUDA event of each release is the limit, so use
*physbuf_feed_acquire_many*(3). At full speed a registered feed keeps one core busy, and
a staged one 11. Behind a card that writes 10 GB/s, a registered feed uses 0.21 cores. A
staged one loses nothing, and uses the cores below, or more if memory bandwidth is
short.

```
Published at a time    Blocks of 256 KiB   1 MiB   4 MiB
16 MiB                              1.53    1.41    1.34
One block                           1.93    1.65    1.23
```

With a kernel that checks every byte, blocks of 16 MiB reach 0.88 of pinned at a depth
of 2, and 0.98 at a depth of 4. With the results copied back too, they reach 48.5 GB/s
each way, which is 1.83 times as fast as the same steps on one stream. Behind a simulated
card that writes 10 GB/s for 10 seconds, nothing is lost or corrupted, and memory use
does not grow on the host or the GPU.

# LARGE COPIES

|[ *1 GiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  Buffer to GPU
:  48.3
:  pinned
:  47.8
|  GPU to buffer
:  55.2
:  pinned
:  55.2
|  Both at once, each way
:  39.2
:  pinned
:  39.4
|  Pageable to GPU
:  35.6
:  cudaMemcpy
:  5.0
|  GPU to pageable
:  49.5
:  cudaMemcpy
:  14.0
|  Host to host
:  58.5
:  memcpy
:  7.6

From 1 MiB up, a buffer's copies reach at least 0.98 of pinned, and use CPU time only
for the caller's wait. The last three rows are 7.1, 3.5 and 7.7 times their baselines,
and *pmem_memcpy*(3) reaches 8.0 GB/s. They gain from threads, so they gain much less
with few cores, and take 0.28 to 0.36 seconds of CPU time, against 0.08 to 0.22.

Pageable memory reaches 0.76 of pinned to the GPU, and 0.90 from it. On the way there
each byte crosses the memory bus three times, and that bus is the limit. More threads,
more streams, and larger or cache-sized bounce buffers gain nothing.

# UNCACHED MEMORY

This is a write-combining mapping of the GPU's BAR; RAM that is truly uncached is not
measured. The _loop_ is one thread with AVX2 streaming accesses, as in gdrcopy.

|[ *64 MiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  To GPU
:  8.98
:  cudaMemcpy
:  0.0134
|  To host
:  9.03
:  memcpy
:  0.0295
|  To host, one thread
:  0.81
:  loop
:  0.70
|  From host
:  33.1
:  loop
:  10.6

The first two rows are 667 and 306 times their baselines. A mapping that was never
wrapped is copied to the GPU just as fast. On small copies the loop is up to 1.1 us
faster, because it has no checks and fewer fences.

# SMALL COPIES

|[ *4 KiB, until it is complete*
:] *us*
:[ *Baseline*
:] *us*
|  Buffer to GPU, queued
:  7.52
:  cudaMemcpyAsync
:  7.12
|  GPU to buffer, queued
:  6.91
:  cudaMemcpyAsync
:  6.57
|  Both at once
:  11.06
:  cudaMemcpyAsync
:  10.27
|  GPU to pageable
:  7.63
:  cudaMemcpy
:  7.89
|  Pageable to GPU
:  8.41
:  cudaMemcpy
:  6.97
|  Host to host
:  0.045
:  memcpy
:  0.030

Validating the endpoints, context and stream takes about 0.4 us. A host copy takes under
20 ns more than *memcpy*(3), with 1 buffer open or 1,000. Once CUDA is initialized, each
endpoint that is in no buffer adds 95 ns, to ask the driver about it.

From pageable memory to a GPU, *physbuf_copy*(3) takes 1.3 to 1.5 us more than
*cudaMemcpy* up to 1 MiB. About half of that is the wait for the data to arrive, which
*cudaMemcpy* omits. It is 1.5 times as fast at 4 MiB, and 1.9 times at 16 MiB. The other
way, it is faster at every size if the memory is in the CPU's cache. If it is not, 1 MiB
takes 1.9 times as long.

A batch of 4,096 pieces of 4 KiB reaches the GPU at 36.7 GB/s: 17 times as fast as
*cudaMemcpyBatchAsync*, and 27 times as fast as a loop of *cudaMemcpyAsync*.

# OPENING AND ALLOCATING

```
Job                                  Time  Baseline
Open and prepare 1 GiB              47 ms  436 ms, cudaHostAlloc
  10 GiB                           458 ms
Initialize CUDA, once        about 200 ms
Start Vulkan, for "mapped"   about 140 ms
Allocate and free in a heap         58 ns  1,100 ns, CUDA's host pool
  with 100,000 allocations live     61 ns
  replacing one of those at random 150 ns
```

Those allocations are of 4 KiB to 1 MiB, and the last row misses the CPU's cache in the
metadata. Under a random churn of 256 bytes to 4 MiB, a heap of 1 GiB fails no
allocation up to 82% full if each power of two is equally likely, and 86% if each size
is. Rounding the sizes to powers of two reaches 64% and 68%.

# RINGS ON THE CPU

```
Claim, publish, acquire and release                        73 ns
  for a frame                                             102 ns
An empty poll                                              58 ns
Publish to a blocked reader on another core, every 5 us  0.38 us
  every 30 us                                            0.39 us
A reader's CPU time for a block, at 5,000 a second        3.3 us
  with 8 publishes for each block                         5.4 us
```

# CAPTURE

These figures are from a separate run on the same kind of machine.

- Behind a simulated counter at 10 GB/s, *physbuf_ring_track*(3) and a feed lose
  nothing. Sampling takes 0.022 cores with registered memory and 0.017 with staged,
  against 0.019 and 0.015 for a thread of the program's own.
- *physbuf verify* checks 32-bit counters at 6.4 GB/s, 1.19 times as fast as *memcpy*(3)
  reads the ring. The ratio is 1.17 for 8 bits, and 1.03 for 64 big-endian bits.
- *physbuf capture* reads a character device at 6.9 GB/s, which is 0.97 of *dd*(1).
- From UDP on loopback, it takes the seconds of CPU time below for each GB. _Merged_
  packets arrive many at once, as behind a network card with GRO. The sender is not
  paced, so the command lost and counted packets in some rounds.

```
Payload               8 KiB   1 KiB   8 KiB merged   1 KiB merged
physbuf capture        0.32    1.18           0.26           0.35
A bare recvmmsg loop   0.45    2.18           0.24           0.73
```

# RECORDING

On ext4 on a virtual disk, *physbuf_file_write*(3) records blocks of 16 MiB at 2.9 GB/s,
and *physbuf_file_read*(3) reads them at 3.8. That is 1.3 and 1.1 times *dd* with direct
I/O at its best block size, or 1.3 and 1.0 through the bounce buffer. A disk that *dd*
saturates gains nothing. The table gives the commands' ratios to those calls in a ring
of base pages, where the calls reach 2.1 and 2.4 GB/s. *record* copies to huge pages on
one thread while another writes.

```
         Claimed blocks   With a lead   1 MB frames   9 kB frames
record             1.46          1.34          1.47          1.42
replay             1.11          1.11          1.08          1.02
```

On another machine, with two cores of an AMD EPYC, *physbuf cat* fills a pipe at
2.7 GB/s, which is 1.00 times *cat*(1) of a cached file. There, *record* takes 2.9 to
5.0 seconds for ten million frames of 64 bytes. *send* and *receive* are not measured.

# LATENCY

The times are in us, and each table's first row is its baseline. For a message, the time
is the round trip of 8 bytes to a kernel. In host memory, one that just misses a poll
waits a microsecond for the next.

```
Message                                    Median   99th percentile
Copy, launch and synchronize                 9.54             13.24
Mailbox in mapped GPU memory                 1.78              1.87
  at irregular times                         1.78              1.86
Mailbox in host memory                       1.66              2.17
  at irregular times                         2.11              2.63
Mailbox in GPU memory, written by copies     5.77              6.31
```

For a lone block, it is the median from its publish until the CPU sees a kernel's sum of
it. Each read of host memory takes a kernel over a microsecond: one to see the publish,
one for the data, and for a lossy reader one for the overrun check. In mapped GPU
memory, the data has crossed PCIe before the publish.

```
Block                           256 B   4 KiB   64 KiB   4 KiB, 99th
An idle feed, and a launch       13.9    14.3     19.0          19.9
Resident kernel, holding          3.9     4.4     13.6           5.0
  lossy                           5.4     5.9     15.2           6.7
  holding, mapped GPU memory      2.9     2.9      4.5           3.6
```

A writer that keeps a holding kernel's ring of 4 blocks full laps it every 71 us. The
last table is a complete copy between pinned memory and *gpu:*_SIZE_*,mapped*. With the
device pointer, it must first wait for the default stream.

```
Copy                   Write 4 KiB   16 KiB   64 KiB   Read 1 KiB
cudaMemcpyAsync                6.7      8.1      8.6          6.4
physbuf_copy, device pointer   2.0      3.6      6.2          1.7
  host pointer                 1.6      2.1      4.7          1.3
```

# PYTHON

With Python 3.12 and PyTorch 2.11, copies of 1 GiB to or from a tensor reach 1.00 of
their bandwidth in C. So does a feed of 1 MiB blocks, also with a tensor made of each.
With a kernel for each it reaches 0.90 of a C feed that launches none, as the CPU then
takes 21 us a block. Use larger blocks for such a loop, or on a slower CPU. A copy of
4 KiB to or from a tensor takes about 22 us, against 8 in C.

# THRESHOLDS

These may change in any release. *physbuf_explain*(3) reports a copy's route, and
_src/copy/plan.c_ gives the measurement behind each value.

```
Copy                Size          Route      Threads
Host to host        below 2 MiB   memcpy     1
                    below 32 MiB  threads    1 per 512 KiB, up to 16
                    larger        streaming  16
Uncached to host    any           uncached   1 per 16 KiB, up to 16
Host to uncached    any           uncached   1 per 512 KiB, up to 6
Pageable to GPU     below 2 MiB   driver     1
                    larger        staged     1 per MiB, up to 12
Uncached to GPU     any           staged     1 per 32 KiB, up to 16
GPU to pageable     any           staged     1 per MiB, up to 16
Host to mapped GPU  up to 64 KiB  mapped     1
Mapped GPU to host  up to 1 KiB   mapped     1
```

With one CPU, a host copy of any size uses *memcpy*(3). In a batch of 4 or more copies,
the gather kernel does those of up to 1 MiB.

# METHOD

Most figures are medians. Every page is written first, because untouched memory reads
faster than any RAM. A feed reads a ring of 1 GiB whose writer only publishes, so its
data is not in the CPU's cache, and its cores leave out the writer.
_tests/bench/README.md_ in the source has each benchmark's command and details.

*physbuf bench* compares copies and feeds on your machine. A copy's bandwidth is the
median of up to five rounds. It times *cudaMemcpy* before the buffer is registered,
unless the spec registers it at open. It times a slow baseline on part of the size, and
omits one that may fault, as on arm64's uncached memory.

# SEE ALSO

*physbuf*(1), *physbuf_set_thread_limit*(3), *physbuf-cuda*(7), *physbuf-uncached*(7)
