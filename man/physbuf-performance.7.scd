physbuf-performance(7)

# NAME

physbuf-performance - measured bandwidth and latency, and the thresholds between routes

# DESCRIPTION

The machine is a virtual one with 16 cores of an Emerald Rapids Xeon, an H100 on PCIe 5
x16, driver 580, CUDA 13.0, and Linux 6.18 with transparent huge pages on request. It
shares its memory bandwidth with others, and a pinned copy varies between 40 and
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
4 KiB        6.0 (0.13)   5.8 (0.12)   0.9 (0.02)   0.5 (0.01)
16 KiB      22.6 (0.57)  17.7 (0.35)   3.4 (0.06)   1.9 (0.04)
64 KiB      42.9 (0.97)  34.1 (0.63)  14.1 (0.26)   7.3 (0.13)
256 KiB     45.4 (0.96)  33.7 (0.66)  39.3 (0.71)  23.4 (0.43)
1 MiB       39.2 (0.93)  33.1 (0.64)  50.0 (0.91)  37.3 (0.68)
4 MiB       41.3 (1.04)  35.4 (0.67)  53.9 (0.97)  45.0 (0.82)
16 MiB      49.1 (1.01)  32.2 (0.71)  54.5 (0.99)  47.0 (0.85)
4 KiB, many 42.5 (0.99)  35.2 (0.69)
Cores at 1 MiB      1.0          7.0          0.5         12.9
```

Small blocks are limited by the CUDA calls for each, so feed them with
*physbuf_feed_acquire_many*(3), and write them together. Behind a card that writes
10 GB/s, a registered feed uses 0.27 cores, and a staged one 1.7. That rises to 2.0 if
each block of 256 KiB is published by itself. Neither loses anything. A staged feed has
7 threads, so it follows the memory bandwidth that each core gets. From host to host,
that gives between 0.5 and 0.85 of pinned.

With a kernel that checks every byte, blocks of 16 MiB reach 0.86 of pinned at a depth
of 2, and 0.95 at a depth of 4. From a feed through a kernel into a ring, blocks of
4 MiB reach 36.0 GB/s each way, which is 1.00 of pinned copies in both directions at
once. The link back idles while the kernel runs, unless blocks alternate between two
streams.

# LARGE COPIES

|[ *1 GiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  Buffer to GPU
:  52.7
:  pinned
:  53.5
|  GPU to buffer
:  54.8
:  pinned
:  54.7
|  Both at once, each way
:  40.0
:  pinned
:  40.1
|  Pageable to GPU
:  41.7
:  cudaMemcpy
:  7.7
|  GPU to pageable
:  51.7
:  cudaMemcpy
:  14.5
|  Host to host
:  56.2
:  memcpy
:  6.5

From 1 MiB up, a registered buffer's copies reach at least 0.95 of pinned, and use CPU
time only for the caller's wait. The last three rows gain from threads, so they gain
much less with few cores. They take 0.30 to 0.32 seconds of CPU time, against 0.08 to
0.17. Pageable memory reaches 0.77 of pinned to the GPU, and 0.94 from it. Each byte
crosses the memory bus three times, and that bus is the limit.

# STAGED COPIES OF COLD MEMORY

The table gives the speed as a multiple of *cudaMemcpy*, until the bytes have arrived.

```
                          64 KiB   256 KiB   1 MiB   4 MiB   16 MiB
To the GPU, back to back    1.38      2.30    3.29    4.14     5.61
  after a pause of 2 ms     1.08      1.01    1.55    2.91     4.56
From it, back to back       1.18      1.78    2.84    2.83     2.88
  after a pause of 2 ms     0.94      0.97    0.92    1.91     2.51
```

*So a lone copy of up to 1 MiB can be slower than cudaMemcpy.* The workers are asleep
then. If the CPU has slept too, checking the endpoints takes up to 8 us, most of it in
the driver's code, which has left the cache.

*physbuf_copy_async*(3) of 256 MiB returns after 0.4 ms. The copy reaches 0.71 of pinned
to the GPU, and 0.86 from it.

# UNCACHED MEMORY

This is a write-combining mapping of the GPU's BAR; RAM that is truly uncached is not
measured. The _loop_ is one thread with AVX2 streaming accesses, as in gdrcopy.

|[ *64 MiB*
:] *GB/s*
:[ *Baseline*
:] *GB/s*
|  To GPU
:  9.55
:  cudaMemcpy
:  0.0132
|  To host
:  9.80
:  memcpy
:  0.0290
|  To host, one thread
:  0.77
:  loop
:  0.68
|  From host
:  33.1
:  loop
:  10.0

A mapping that was never wrapped is copied to the GPU nearly as fast. On small copies
the loop is faster, because it has no checks and fewer fences.

# SMALL COPIES

|[ *4 KiB, until it is complete*
:] *us*
:[ *Baseline*
:] *us*
|  Buffer to GPU, queued
:  7.49
:  cudaMemcpyAsync
:  7.15
|  GPU to buffer, queued
:  7.06
:  cudaMemcpyAsync
:  6.71
|  Both at once
:  11.15
:  cudaMemcpyAsync
:  10.50
|  GPU to pageable
:  7.48
:  cudaMemcpy
:  7.60
|  Pageable to GPU
:  8.30
:  cudaMemcpy
:  6.66
|  Host to host
:  0.053
:  memcpy
:  0.034

Validating the endpoints, context and stream takes about 0.4 us. To a GPU, *cudaMemcpy*
also saves 0.8 us by returning before the data has arrived. A host copy costs the same
with 1 buffer open or 1,000. Once CUDA is initialized, each endpoint that is in no
buffer adds 0.1 us, to ask the driver about it.

A batch of 4,096 pieces of 4 KiB reaches the GPU at 33.8 GB/s: 18 times as fast as
*cudaMemcpyBatchAsync*, and 25 times as fast as a loop of *cudaMemcpyAsync*.

# CONVERSION

A feed that converts blocks of 256 KiB and up keeps 0.96 to 1.10 of a plain feed's
bandwidth in packed bytes, and 0.96 to 1.07 if it is staged. Within the GPU, 12 bits
become floats at 391 GB/s of input. The table gives billions of values a second on the
CPU, from 16 bits to floats.

```
                                     physbuf   VOLK 3.3
All threads, cold                       20.3        1.3
One thread, cold                         2.4        1.1
  30,720 values, in the cache            8.3        8.3
  3,840 values, in the cache            13.9       17.4
```

One thread converts 2.9 billion cold 12-bit values a second. The slowest type of up to
32 bits reaches 0.51 of that.

# OPENING AND ALLOCATING

```
Job                                  Time  Baseline
Open and prepare 1 GiB              45 ms  467 ms, cudaHostAlloc
  10 GiB                           517 ms
Initialize CUDA, once        about 230 ms
Start Vulkan, for "mapped"   about 140 ms
Allocate and free in a heap         71 ns  1,610 ns, CUDA's host pool
  with 100,000 allocations live     77 ns
  replacing one of those at random 231 ns
```

Those allocations are of 4 KiB to 1 MiB, and the last row misses the CPU's cache in the
metadata. Under a random churn of 256 bytes to 4 MiB, a heap of 1 GiB fails no
allocation up to 82% full if each power of two is equally likely, and 86% if each size
is. Rounding the sizes to powers of two reaches 64% and 68%.

# RINGS ON THE CPU

```
Claim, publish, acquire and release                       102 ns
  for a frame                                             122 ns
An empty poll                                              74 ns
An update of the header                                   561 ns
Publish to a blocked reader on another core              0.49 us
A reader's CPU time for a block, at 5,000 a second        4.4 us
  with 8 publishes for each block                         7.2 us
```

# CAPTURE AND RECORDING

Behind a simulated counter at 10 GB/s, *physbuf_ring_track*(3) and a feed lose nothing.
Sampling takes under 0.02 cores, as a thread of the program's own does.

From UDP on loopback, *physbuf capture* takes the seconds of CPU time below for each GB.
_Merged_ packets arrive many at once, as behind a network card with GRO. The sender is
not paced, so the command lost and counted packets in some rounds.

```
Payload               8 KiB   1 KiB   8 KiB merged   1 KiB merged
physbuf capture        0.31    1.05           0.34           0.44
A bare recvmmsg loop   0.38    1.55           0.32           0.69
```

On ext4 on a virtual disk, *physbuf_file_write*(3) and *physbuf_file_read*(3) move a ring
of base pages at 1.3 and 1.7 GB/s. The table gives the commands' ratios to those calls.
*record* copies to huge pages on one thread while another writes.

```
         Claimed blocks   With a lead   1 MB frames   9 kB frames
record             1.29          1.28          1.33          1.25
replay             0.99          1.06          1.05          1.00
```

Ten million frames of 64 bytes take 4.8 seconds to record, and 1.7 to replay. The
recorder checks each frame for an overrun, which moves the ring's positions between its
core's cache and the writer's, so publish tiny events many to a frame.
*physbuf cat* fills a pipe at 1.8 GB/s, which is 0.96 times *cat*(1) of a cached file.
The last table gives other ratios of bandwidth.

```
physbuf_file_write and _read, to dd at its best     1.6 and 1.4
  through the bounce buffer                         1.3 and 1.3
capture of a character device, to dd                       1.00
verify, to memcpy of the same ring                   1.1 to 1.2
replay of WAV, DADA and .npy, to the same raw      1.12 to 1.27
```

# BETWEEN MACHINES

This is *send* and *receive* with 4 connections over loopback, between two cold rings.
No network card is measured. A _pair_ is a bare ZeroMQ PUSH and PULL socket.

```
Stream                       GB/s   Baseline
Blocks of 1 MiB, --clear     11.1   3.7 for one pair, and 11.5 for 4
Frames of 8 KiB, --clear      9.2
Encrypted                     2.9   2.9 for 4 CURVE pairs
```

A lone frame of 4 KiB arrives after 166 us, against 86 for a pair. Both ends share this
machine's cores and memory bandwidth, so a card at 10 GB/s is past its limit: on the way
to a feed, 4 connections delivered 7.1 GB/s on 10 cores, and counted the rest as lost.

# LATENCY

The times are in us, and each table's first row is its baseline. For a message, the time
is the round trip of 8 bytes to a kernel. In host memory, one that just misses a poll
waits a microsecond for the next.

```
Message                                    Median   99th percentile
Copy, launch and synchronize                11.01             17.52
Mailbox in mapped GPU memory                 1.64              2.18
  at irregular times                         1.66              2.22
Mailbox in host memory                       1.79              2.96
  at irregular times                         2.18              3.38
Mailbox in GPU memory, written by copies     6.21              8.61
```

For a lone block, it is the median from its publish until the CPU sees a kernel's sum of
it. Each read of host memory takes a kernel over a microsecond: one to see the publish,
one for the data, and for a lossy reader one for the overrun check. In mapped GPU
memory, the data has crossed PCIe before the publish.

```
Block                           256 B   4 KiB   64 KiB   4 KiB, 99th
An idle feed, and a launch       15.9    16.1     21.2          25.1
Resident kernel, holding          3.9     4.5     14.2           9.3
  lossy                           5.8     6.4     16.1           9.7
  holding, mapped GPU memory      2.9     2.9      4.5           4.5
```

A writer that keeps a holding kernel's ring of 4 blocks full laps it every 72 us. The
last table is a complete copy between pinned memory and *gpu:*_SIZE_*,mapped*. With the
device pointer, it must first wait for the default stream.

```
Copy                   Write 4 KiB   16 KiB   64 KiB   Read 1 KiB
cudaMemcpyAsync                7.6      9.0      9.6          6.6
physbuf_copy, device pointer   2.1      3.8      6.9          1.8
  host pointer                 1.6      2.2      5.3          1.3
```

# PYTHON

This is Python 3.12 with PyTorch 2.11. The last column is the speed as a multiple of the
baseline's.

```
Job                          Result  Baseline
Host blocks of 4 KiB         1.6 us  frombuffer of bytes   0.62
  of 1 MiB                27.6 GB/s  the same              4.45
Copy 4 KiB to a tensor      11.2 us  Tensor.copy_          1.01
  1 MiB                     36.4 us  the same              1.02
A GPU block as a tensor     11.8 us  from_dlpack           1.87
  4 KiB, with many=1024   43.7 GB/s  pinned                0.98
  1 MiB                   45.5 GB/s  a feed in C           1.00
  1 MiB, and a kernel     40.1 GB/s  the same              0.88
  12 bits as float32      43.8 GB/s  unpacking in PyTorch  8.21
Write 1 MiB with stream=  47.9 GB/s  pinned                0.95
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
