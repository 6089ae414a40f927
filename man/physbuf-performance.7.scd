physbuf-performance(7)

# NAME

physbuf-performance - measured bandwidth and latency, and the thresholds between routes

# DESCRIPTION

The machine is a virtual one with 16 cores of a Sapphire Rapids Xeon, an H100 on PCIe 5
x16, driver 580, CUDA 13.0, and Linux 6.18 with transparent huge pages on request. It
shares its memory bandwidth with others, and a pinned copy varies between 42 and
55 GB/s. So compare a figure only with its own _baseline_: the call that the library
replaces, timed beside it with default settings. A GB is 10^9 bytes, and each byte of a
copy counts once. "us" is microseconds.

_Pinned_ is the same copy with memory from *cudaHostAlloc*(), which fills the link. A
_registered_ buffer is pinned for CUDA. A _staged_ one is *1G,cuda=off*, and goes through
bounce buffers, as _pageable_ memory from *malloc*(3) does. Reserved memory takes that
route by default, but is not measured itself. _Cold_ memory is not in the CPU's cache.

# STREAMS TO AND FROM A GPU

The table gives GB/s, and in brackets the ratio to a pinned copy of 1 GiB. A feed goes
to the GPU, and *physbuf_ring_write_async*(3) comes from it.

```
                   Feed                      Write
Block        Registered       Staged   Registered       Staged
4 KiB        5.9 (0.11)   5.4 (0.12)   0.9 (0.02)   0.4 (0.01)
16 KiB      21.4 (0.42)  16.1 (0.35)   3.5 (0.07)   1.8 (0.04)
64 KiB      44.4 (0.92)  35.2 (0.77)  14.6 (0.28)   6.5 (0.12)
256 KiB     45.1 (0.96)  37.8 (0.82)  38.3 (0.73)  22.5 (0.42)
1 MiB       45.6 (0.99)  39.0 (0.85)  49.6 (0.94)  31.2 (0.59)
4 MiB       45.6 (1.00)  39.3 (0.86)  52.7 (1.00)  33.2 (0.63)
16 MiB      45.3 (0.99)  38.1 (0.85)  54.6 (0.99)  32.7 (0.62)
4 KiB, many 45.1 (0.98)  37.6 (0.82)
Cores at 1 MiB      1.0          6.9          0.5          8.9
```

Small blocks are limited by the CUDA calls for each, so feed them with
*physbuf_feed_acquire_many*(3), and write them together. Behind a card that writes
10 GB/s, a registered feed uses 0.26 cores, and a staged one 1.5. That rises to 2.0 if
each block of 256 KiB is published by itself. Neither loses anything.

With a kernel that checks every byte, blocks of 16 MiB reach 0.82 of pinned at a depth
of 2, and 0.86 at a depth of 4. From a feed through a kernel into a ring, blocks of
4 MiB reach 30.3 GB/s each way, which is 0.99 of pinned copies in both directions at
once. The link back idles while the kernel runs, unless blocks alternate between two
streams.

# LARGE COPIES

|[ *1 GiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  Buffer to GPU
:  45.6
:  pinned
:  45.8
|  GPU to buffer
:  49.5
:  pinned
:  49.6
|  Both at once, each way
:  29.4
:  pinned
:  28.8
|  Pageable to GPU
:  40.8
:  cudaMemcpy
:  8.0
|  GPU to pageable
:  51.3
:  cudaMemcpy
:  12.0
|  Host to host
:  65.2
:  memcpy
:  9.6

From 1 MiB up, a registered buffer's copies reach at least 0.95 of pinned, and use CPU
time only for the caller's wait. The last three rows gain from threads, so they gain
much less with few cores. They take 0.26 to 0.33 seconds of CPU time, against 0.09 to
0.13. Pageable memory reaches 0.89 of pinned to the GPU, and 0.95 from it. Each byte
crosses the memory bus three times, and that bus is the limit.

# STAGED COPIES OF COLD MEMORY

The table gives the speed as a multiple of *cudaMemcpy*, until the bytes have arrived.

```
                          64 KiB   256 KiB   1 MiB   4 MiB   16 MiB
To the GPU, back to back    1.22      1.63    2.65    3.63     3.66
  after a pause of 2 ms     1.13      0.74    0.95    1.58     3.32
From it, back to back       1.30      1.55    2.84    3.18     3.39
  after a pause of 2 ms     0.95      0.92    0.86    1.10     2.85
```

*So a lone copy of up to 1 MiB can be slower than cudaMemcpy.* The workers are asleep
then, and the library's checks have left the CPU's cache.

*physbuf_copy_async*(3) of 256 MiB returns after 0.4 ms. The copy reaches 0.84 of pinned
to the GPU, and 0.57 from it.

# UNCACHED MEMORY

This is a write-combining mapping of the GPU's BAR; RAM that is truly uncached is not
measured. The _loop_ is one thread with AVX2 streaming accesses, as in gdrcopy.

|[ *64 MiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  To GPU
:  8.85
:  cudaMemcpy
:  0.0127
|  To host
:  9.44
:  memcpy
:  0.0280
|  To host, one thread
:  0.78
:  loop
:  0.68
|  From host
:  31.5
:  loop
:  7.9

A mapping that was never wrapped is copied to the GPU nearly as fast. On small copies
the loop is faster, because it has no checks and fewer fences.

# SMALL COPIES

|[ *4 KiB, until it is complete*
:] *us*
:[ *Baseline*
:] *us*
|  Buffer to GPU, queued
:  8.04
:  cudaMemcpyAsync
:  7.59
|  GPU to buffer, queued
:  7.47
:  cudaMemcpyAsync
:  7.08
|  Both at once
:  11.92
:  cudaMemcpyAsync
:  10.95
|  GPU to pageable
:  8.26
:  cudaMemcpy
:  8.36
|  Pageable to GPU
:  8.62
:  cudaMemcpy
:  6.89
|  Host to host
:  0.052
:  memcpy
:  0.032

Validating the endpoints, context and stream takes about 0.4 us. To a GPU, *cudaMemcpy*
also saves 0.8 us by returning before the data has arrived. A host copy costs the same
with 1 buffer open or 1,000. Once CUDA is initialized, each endpoint that is in no
buffer adds 0.1 us, to ask the driver about it.

A batch of 4,096 pieces of 4 KiB reaches the GPU at 30.0 GB/s: 14 times as fast as
*cudaMemcpyBatchAsync*, and 22 times as fast as a loop of *cudaMemcpyAsync*.

# CONVERSION

A feed that converts blocks of 256 KiB and up keeps 0.91 to 1.11 of a plain feed's
bandwidth in packed bytes, and 0.95 to 1.01 if it is staged. Within the GPU, 12 bits
become floats at 395 GB/s of input. The table gives billions of values a second on the
CPU, from 16 bits to floats.

```
                                     physbuf   VOLK 3.3
All threads, cold                       24.0        2.0
One thread, cold                         3.1        2.0
  30,720 values, in the cache            7.7        7.8
  3,840 values, in the cache            13.9       17.2
```

One thread converts cold 12-bit values as fast as 16-bit ones. The slowest type of up to
32 bits reaches 0.59 of that.

# OPENING AND ALLOCATING

```
Job                                  Time  Baseline
Open and prepare 1 GiB              44 ms  407 ms, cudaHostAlloc
  10 GiB                           388 ms
Initialize CUDA, once        about 200 ms
Start Vulkan, for "mapped"   about 150 ms
Allocate and free in a heap         73 ns  1,570 ns, CUDA's host pool
  with 100,000 allocations live     80 ns
  replacing one of those at random 300 ns
```

Those allocations are of 4 KiB to 1 MiB, and the last row misses the CPU's cache in the
metadata. Under a random churn of 256 bytes to 4 MiB, a heap of 1 GiB fails no
allocation up to 82% full if each power of two is equally likely, and 86% if each size
is. Rounding the sizes to powers of two reaches 64% and 68%.

# RINGS ON THE CPU

```
Claim, publish, acquire and release                       109 ns
  for a frame                                             135 ns
An empty poll                                              84 ns
An update of the header                                   626 ns
Publish to a blocked reader on another core              0.58 us
A reader's CPU time for a block, at 5,000 a second        4.8 us
  with 8 publishes for each block                         8.4 us
```

# CAPTURE AND RECORDING

Behind a simulated counter at 10 GB/s, *physbuf_ring_track*(3) and a feed lose nothing.
Sampling takes 0.02 cores, as a thread of the program's own does.

From UDP on loopback, *physbuf capture* takes the seconds of CPU time below for each GB.
_Merged_ packets arrive many at once, as behind a network card with GRO. The sender is
not paced, so the command lost and counted packets in some rounds.

```
Payload               8 KiB   1 KiB   8 KiB merged   1 KiB merged
physbuf capture        0.29    1.10           0.24           0.30
A bare recvmmsg loop   0.42    1.71           0.24           0.80
```

On ext4 on a virtual disk, *physbuf_file_write*(3) and *physbuf_file_read*(3) move a ring
of base pages at 1.7 and 2.2 GB/s. The table gives the commands' ratios to those calls.
*record* copies to huge pages on one thread while another writes.

```
         Claimed blocks   With a lead   1 MB frames   9 kB frames
record             1.11          1.11          1.07          1.10
replay             1.05          1.07          0.93          0.89
```

Ten million frames of 64 bytes take 5.6 seconds to record, and 1.6 to replay. The
recorder checks each frame for an overrun, which moves the ring's positions between its
core's cache and the writer's, so publish tiny events many to a frame.
*physbuf cat* fills a pipe at 2.4 GB/s, which is 1.05 times *cat*(1) of a cached file.

These ratios are from another machine, with two cores of an AMD EPYC:

```
physbuf_file_write and _read, to dd at its best     2.1 and 1.4
  through the bounce buffer                         1.5 and 1.0
capture of a character device, to dd                       1.01
verify, to memcpy of the same ring                   1.5 to 1.6
replay of WAV, DADA and .npy, to the same raw      0.98 to 1.19
```

# BETWEEN MACHINES

This is *send* and *receive* with 4 connections over loopback, between two cold rings.
No network card is measured. A _pair_ is a bare ZeroMQ PUSH and PULL socket.

```
Stream                       GB/s   Baseline
Blocks of 1 MiB, --clear     10.6   4.3 for one pair, and 13.2 for 4
Frames of 8 KiB, --clear      9.1
Encrypted                     2.8   2.8 for 4 CURVE pairs
```

A lone frame of 4 KiB arrives after 150 us, against 80 for a pair. Both ends share this
machine's cores and memory bandwidth, so a card at 10 GB/s is at its limit: on the way
to a feed, 8 connections delivered 9.2 GB/s on 11 cores, and counted the rest as lost.

# LATENCY

The times are in us, and each table's first row is its baseline. For a message, the time
is the round trip of 8 bytes to a kernel. In host memory, one that just misses a poll
waits a microsecond for the next.

```
Message                                    Median   99th percentile
Copy, launch and synchronize                11.03             18.87
Mailbox in mapped GPU memory                 1.71              1.86
  at irregular times                         1.73              1.85
Mailbox in host memory                       1.76              2.10
  at irregular times                         2.23              2.78
Mailbox in GPU memory, written by copies     6.49              7.35
```

For a lone block, it is the median from its publish until the CPU sees a kernel's sum of
it. Each read of host memory takes a kernel over a microsecond: one to see the publish,
one for the data, and for a lossy reader one for the overrun check. In mapped GPU
memory, the data has crossed PCIe before the publish.

```
Block                           256 B   4 KiB   64 KiB   4 KiB, 99th
An idle feed, and a launch       15.7    15.9     22.2          25.6
Resident kernel, holding          4.2     4.8     15.2           5.9
  lossy                           6.1     6.7     17.1           8.1
  holding, mapped GPU memory      3.2     3.2      4.7           3.9
```

A writer that keeps a holding kernel's ring of 4 blocks full laps it every 74 us. The
last table is a complete copy between pinned memory and *gpu:*_SIZE_*,mapped*. With the
device pointer, it must first wait for the default stream.

```
Copy                   Write 4 KiB   16 KiB   64 KiB   Read 1 KiB
cudaMemcpyAsync                7.5      9.3      9.7          7.0
physbuf_copy, device pointer   2.3      4.2      8.7          1.9
  host pointer                 1.8      2.5      7.1          1.4
```

# PYTHON

This is Python 3.12 with PyTorch 2.11. The last column is the speed as a multiple of the
baseline's.

```
Job                          Result  Baseline
Host blocks of 4 KiB         1.7 us  frombuffer of bytes   0.63
  of 1 MiB                37.5 GB/s  the same              4.96
Copy 4 KiB to a tensor      10.2 us  Tensor.copy_          1.02
  1 MiB                     34.7 us  the same              1.01
A GPU block as a tensor     12.4 us  from_dlpack           1.92
  4 KiB, with many=1024   44.6 GB/s  pinned                0.99
  1 MiB                   42.8 GB/s  a feed in C           0.90
  1 MiB, and a kernel     39.0 GB/s  the same              0.82
  12 bits as float32      43.9 GB/s  unpacking in PyTorch  8.08
Write 1 MiB with stream=  47.3 GB/s  pinned                0.96
```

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
Pageable to GPU     below 64 KiB  driver     1
                    below 128 KiB staged     1
                    larger        staged     4 to 12
Uncached to GPU     any           staged     1 per 32 KiB, up to 16
GPU to pageable     below 64 KiB  staged     1
                    larger        staged     4 to 16
Host to mapped GPU  up to 64 KiB  mapped     1
Mapped GPU to host  up to 1 KiB   mapped     1
```

A staged copy that does not directly follow another has one thread below 1 MiB, and then
one for each 256 KiB. From a GPU it takes the driver's route from 128 KiB to 1 MiB. With
one CPU, a host copy of any size uses *memcpy*(3). In a batch of 4 or more copies, the
gather kernel does those of up to 1 MiB.

# METHOD

Most figures are medians. Every page is written first, because untouched memory reads
faster than any RAM. A feed reads a cold ring of 1 GiB whose writer only publishes, and
its cores leave out the writer. _tests/bench/README.md_ in the source has each
benchmark's command and details.

*physbuf bench* compares copies and feeds on your machine. A copy's bandwidth is the
median of up to five rounds. It times *cudaMemcpy* before the buffer is registered,
unless the spec registers it at open. It times a slow baseline on part of the size, and
omits one that may fault, as on arm64's uncached memory.

# SEE ALSO

*physbuf*(1), *physbuf_set_thread_limit*(3), *physbuf-cuda*(7), *physbuf-uncached*(7)
