physbuf-performance(7)

# NAME

physbuf-performance - measured rates, and the sizes at which routes change

# DESCRIPTION

Each figure stands beside the call that it replaces, measured in the same run
with default settings. *physbuf bench* does the same for your machine; see
*physbuf*(1). A GB is 10^9 bytes, and each byte of a copy counts once.

Unless noted, the machine is a virtual one with 16 cores of an Emerald Rapids
Xeon and an H100 on PCIe 5 x16, running Linux 6.18 with transparent huge pages,
driver 580 and CUDA 13.0. _Pinned_ means the same copy with *cudaHostAlloc*
memory, which is as fast as the link goes, and varies by a few percent.
_Unregistered_ memory is from *malloc*(3); reserved memory takes the same route
by default.

# LARGE COPIES

These are of 1 GiB, in GB/s.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its rate*
:] *Ratio*
|  Buffer to GPU
:  51.7
:  pinned
:  51.6
:  1.00
|  GPU to buffer
:  52.8
:  pinned
:  53.0
:  1.00
|  Both at once, each way
:  40.6
:  pinned
:  41.0
:  0.99
|  Unregistered to GPU
:  41.7
:  cudaMemcpy
:  7.5
:  5.5
|  GPU to unregistered
:  48.2
:  cudaMemcpy
:  12.2
:  3.9
|  Host to host
:  62.1
:  memcpy
:  9.6
:  6.5

*pmem_memcpy*(3) also gives 9.6 GB/s. From 1 MiB up, a buffer's copies keep 0.99
of the pinned rate each way; with both at once, 0.95 at 1 MiB and 0.99 beyond.

Unregistered memory reaches 0.79 of the pinned rate to the GPU, and 0.90 back,
where the pinned copies that took turns with it ran at 53 to 54 GB/s.
To the GPU each byte crosses the memory bus three times, so the rate depends on
the host's memory. On other, shared hosts it lay between 25 and
39 GB/s. More threads or streams and larger chunks gain nothing, and chunks
that stay in a core's cache are slower still for the GPU to read.

Threads buy their rate with CPU time: 0.27 to 0.34 seconds for 1 GiB, where the
baselines take 0.09 to 0.14. Between a registered buffer and a GPU there is
only the caller's wait.

# UNCACHED MEMORY

These are of 64 MiB, in GB/s, on a write-combining mapping of the GPU's BAR. The
_loop_ is one thread with AVX2 streaming accesses, which is gdrcopy's method.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its rate*
:] *Ratio*
|  To GPU
:  7.85
:  cudaMemcpy
:  0.013
:  597
|  To host
:  8.05
:  memcpy
:  0.029
:  278
|  To host
:  8.05
:  loop
:  0.69
:  11.6
|  To host, one thread
:  0.79
:  loop
:  0.69
:  1.13
|  From host
:  32.7
:  loop
:  12.1
:  2.7

A mapping that was never wrapped reaches the GPU as fast. On small copies the loop
is up to 1.1 microseconds quicker, since it has no checks and fewer fences.

# SMALL COPIES

These are of 4 KiB, in microseconds until the caller has its result.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its time*
|  Buffer to GPU, queued
:  7.70
:  cudaMemcpyAsync
:  7.34
|  GPU to buffer, queued
:  7.30
:  cudaMemcpyAsync
:  6.95
|  Both at once
:  11.40
:  cudaMemcpyAsync
:  10.59
|  GPU to unregistered
:  7.87
:  cudaMemcpy
:  8.33
|  Unregistered to GPU
:  8.41
:  cudaMemcpy
:  6.83
|  Host to host
:  0.055
:  memcpy
:  0.035
|  The same, CUDA running
:  0.291
:  memcpy
:  0.035

Checking a copy's sides, context and stream takes 0.35 microseconds.

From unregistered memory to a GPU, *physbuf_copy*(3) takes 1.4 to 2.3
microseconds more than *cudaMemcpy* up to 1 MiB. Over half of that is the wait
for the bytes to arrive, which *cudaMemcpy* leaves out. At 4 MiB it is 7% slower,
and at 16 MiB 2.4 times as fast. Coming back, it is faster at every size.

A small host copy takes 20 ns more than *memcpy*(3), with 1 buffer open or 1,000.
Once CUDA is running, each side that is in no buffer adds 120 ns, to ask whether
it is a GPU's. On two cores of an AMD EPYC the 20 ns are 16, and 1 GiB is copied
1.5 times as fast as by *memcpy*(3).

4,096 scattered pieces of 4 KiB reach the GPU at 36.5 GB/s as one batch. That is
16.6 times *cudaMemcpyBatchAsync*, and 26 times a loop of *cudaMemcpyAsync*.

# OPENING

Opening and preparing 1 GiB takes 44 ms, where *cudaHostAlloc* takes 421. 10 GiB
takes 429 ms. Starting CUDA, which is not counted, takes about 240 ms more; see
*physbuf_warm_up*(3).

# CONTINUOUS ACQUISITION

A feed of 16 MiB blocks from a ring of 1 GiB, with a kernel that checks every
byte, reaches 0.94 of the pinned rate when it is 2 blocks deep, and 0.97 at 4.
With a copy back as well it moves 42.6 GB/s each way, which is 1.65 times the
same steps on one stream.

On a Sapphire Rapids host, threads that played a card wrote 10 GB/s into that
ring for 60 seconds. None of the 600 GB was lost or wrong, and memory use did
not grow on either side.

A round trip of 8 bytes to a kernel and back takes, in microseconds:

[[ *Way*
:] *Median*
:] *99th percentile*
|  Copy, launch and synchronize
:  11.36
:  17.76
|  Mailbox in GPU memory, written over PCIe
:  1.79
:  1.90
|  The same, at irregular times
:  1.81
:  1.91
|  Mailbox in host memory
:  1.83
:  2.50
|  The same, at irregular times
:  2.30
:  2.94
|  Mailbox in GPU memory, written by copies
:  6.44
:  8.32

In host memory, a message that just misses a poll waits a microsecond for the
next; see *physbuf-mailbox*(7). On other hosts that made the 99th percentile
about 3.

To ext4 on the EPYC machine's virtual disk, blocks of 16 MiB are recorded at
5.1 GB/s and read back at 5.4. That is 2.4 and 1.4 times *dd*(1) with direct I/O
at its best block size. Through the bounce buffer the ratios are 2.2 and 1.2. A
physical disk that *dd* already fills leaves nothing to gain.

# THRESHOLDS

These may change in any release. *physbuf_explain*(3) gives a copy's route, and
_src/copy/plan.c_ the measurement behind each value.

[[ *Copy*
:[ *Size*
:[ *Route*
:[ *Threads*
|  Host to host
:  below 2 MiB
:  memcpy
:  1
|  Host to host
:  below 32 MiB
:  threads
:  1 per 512 KiB, up to 16
|  Host to host
:  larger
:  streaming
:  16
|  Uncached to host
:  any
:  uncached
:  1 per 16 KiB, up to 16
|  Host to uncached
:  any
:  uncached
:  1 per 512 KiB, up to 6
|  Unregistered to GPU
:  below 2 MiB
:  driver
:  1
|  Unregistered to GPU
:  larger
:  staged
:  1 per MiB, up to 12
|  Uncached to GPU
:  any
:  staged
:  1 per 32 KiB, up to 16
|  GPU to unregistered
:  any
:  staged
:  1 per MiB, up to 16

With one CPU, a host copy of any size goes to *memcpy*(3). A batch of 4 or more
copies gives its pieces of up to 1 MiB to the gather kernel.

# METHOD

The benchmarks are built with the tests. In the source folder:

```
build/tests/bench/copy >table.tsv           # two minutes
tests/bench/report.py table.tsv --chart man/speed.svg
build/tests/gpu/stream/bench-stream 60      # feeds and mailboxes
build/tests/bench/record /var/tmp
```

*copy* runs each job from 64 bytes to 1 GiB, or to 64 MiB on uncached memory, in
steps of four. Every page is written beforehand, and the library's result is
checked. The library and its baselines take turns, for 5 to 31 samples each, or 3
where one takes over a second. A run shorter than 5 ms is repeated within its
sample, after as many untimed ones. The table has each median, the spread between
the quartiles, and the CPU time of all threads. The spread is under 5% for most
rows, and 10 to 35% for many that use several threads or both directions.

The uncached mapping comes from Vulkan, and is used only if a re-read shows that
it is not cached. *bench-stream* times a million round trips one by one; 100,000
where they come irregularly, after 2 to 4 microseconds; and 50,000 where they use
copies. *record* includes the final flush of each new file.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# SEE ALSO

*physbuf*(1), *physbuf_copy*(3), *physbuf_set_thread_limit*(3),
*physbuf-cuda*(7), *physbuf-uncached*(7), *physbuf*(7)
