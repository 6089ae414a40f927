physbuf-performance(7)

# NAME

physbuf-performance - measured bandwidth and latency, and the size thresholds between routes

# DESCRIPTION

Each figure is compared with a baseline: the call that the library replaces,
measured in the same run with default settings. *physbuf bench* makes the same
comparison on your machine; see *physbuf*(1). A GB is 10^9 bytes, and each byte
of a copy counts once.

_Pinned_ means the same copy with page-locked memory from *cudaHostAlloc*(). That
reaches the link's full bandwidth. _Pageable_ memory is from *malloc*(3), and is not
registered with CUDA. Reserved memory takes the same route by default, but is not
measured itself.

The figures are from one run of release 1.1, except under CAPTURE, on one virtual
machine: 16 cores of an Emerald Rapids Xeon, an H200 on PCIe 5 x16, driver 580, CUDA
13.0, and Linux 6.18 with transparent huge pages on request.

That machine shares its host's memory bandwidth with others. The pinned bandwidth to
the GPU moved between 47 and 55 GB/s during the run, so compare a figure only with
its own baseline.

# LARGE COPIES

The table gives the bandwidth of 1 GiB copies, in GB/s.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its GB/s*
:] *Ratio*
|  Buffer to GPU
:  48.3
:  pinned
:  47.8
:  1.01
|  GPU to buffer
:  55.2
:  pinned
:  55.2
:  1.00
|  Both at once, each way
:  39.2
:  pinned
:  39.4
:  0.99
|  Pageable to GPU
:  35.6
:  cudaMemcpy
:  5.0
:  7.1
|  GPU to pageable
:  49.5
:  cudaMemcpy
:  14.0
:  3.5
|  Host to host
:  58.5
:  memcpy
:  7.6
:  7.7

*pmem_memcpy*(3) reaches 8.0 GB/s. From 1 MiB up, copies of a buffer reach at least
0.98 of the pinned bandwidth, in either direction or in both at once.

Pageable memory reaches 0.76 of the pinned bandwidth to the GPU, and 0.90 from it.
On the way to the GPU each byte crosses the memory bus three
times, so a host with less memory bandwidth to spare is slower. More threads, more
streams and larger bounce buffers gain nothing. Bounce buffers that stay in a core's
cache are slower for the GPU to read.

The multithreaded routes use more CPU time: 0.28 to 0.36 seconds for 1 GiB,
against 0.08 to 0.22 for the baselines. Their gain comes from the threads, so it is
much smaller on a machine with few cores. A copy between a registered buffer and a
GPU uses CPU time only for the caller's wait.

# UNCACHED MEMORY

The table gives the bandwidth of 64 MiB copies, in GB/s, on a write-combining
mapping of the GPU's BAR. The _loop_ is one thread with AVX2 streaming accesses,
which is gdrcopy's method. RAM that is truly uncached is not measured.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its GB/s*
:] *Ratio*
|  To GPU
:  8.98
:  cudaMemcpy
:  0.0134
:  667
|  To host
:  9.03
:  memcpy
:  0.0295
:  306
|  To host
:  9.03
:  loop
:  0.70
:  12.9
|  To host, one thread
:  0.81
:  loop
:  0.70
:  1.16
|  From host
:  33.1
:  loop
:  10.6
:  3.1

A mapping that was never wrapped is copied to the GPU just as fast. On small
copies the loop is up to 1.1 microseconds faster, because it has no checks and
fewer fences.

# SMALL COPIES

The table gives the latency of 4 KiB copies: the time until the caller has the
result, in microseconds.

[[ *Copy*
:] *physbuf*
:[ *Baseline*
:] *Its time*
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
|  The same, CUDA running
:  0.235
:  memcpy
:  0.029

Validating a copy's endpoints, context and stream takes about 0.4 microseconds.

From pageable memory to a GPU, *physbuf_copy*(3) takes 1.3 to 1.5 microseconds
more than *cudaMemcpy* up to 1 MiB. About half of that is the wait for the data
to arrive, which *cudaMemcpy* omits. At 4 MiB it is 1.5 times as fast, and at 16 MiB
1.9 times. From the GPU to pageable memory, it is faster at every size if that memory is
in the CPU's cache. If it is not, a copy of 1 MiB takes 1.9 times as long.

A small host copy takes under 20 ns more than *memcpy*(3), with 1 buffer open or
1,000. Once CUDA is initialized, each endpoint that is in no buffer adds 95 ns,
to ask the driver whether it is GPU memory.

A scatter-gather batch of 4,096 pieces of 4 KiB reaches the GPU at 36.7 GB/s.
That is 17 times as fast as *cudaMemcpyBatchAsync*, and 27 times as fast as a
loop of *cudaMemcpyAsync*.

# OPENING

Opening and preparing 1 GiB takes 47 ms, against 436 ms for *cudaHostAlloc*. For
10 GiB it takes 458 ms. Initializing CUDA is not included, and takes about
200 ms more; see *physbuf_warm_up*(3).

# STREAMS TO A GPU

The table gives a feed's bandwidth in GB/s with *physbuf_feed_acquire*(3), and in
brackets its ratio to one pinned copy of 1 GiB, which reaches 54.2 GB/s.
_Staged_ is *1G,cuda=off*, which takes the same route as reserved memory.
_man/stream.svg_ in the source draws this table.

[[ *Block*
:] *Registered*
:] *Staged*
|  4 KiB
:  6.9 (0.13)
:  5.6 (0.10)
|  16 KiB
:  25.6 (0.47)
:  16.3 (0.30)
|  64 KiB
:  50.7 (0.94)
:  32.5 (0.60)
|  256 KiB
:  51.4 (0.95)
:  37.5 (0.69)
|  1 MiB
:  50.5 (0.93)
:  37.2 (0.69)
|  4 MiB
:  51.4 (0.95)
:  37.0 (0.68)
|  16 MiB
:  51.7 (0.95)
:  36.3 (0.67)

Below 64 KiB, the CUDA event of each release is the limit. With
*physbuf_feed_acquire_many*(3), blocks of 4 KiB reach 52.0 (0.96) registered and
37.4 (0.69) staged.

At full speed a registered feed keeps one core busy, and a staged one 11. Behind a
card that writes 10 GB/s, a registered feed uses 0.21 cores. A staged feed loses
nothing, and uses this many:

[[ *Published at a time*
:] *256 KiB blocks*
:] *1 MiB*
:] *4 MiB*
|  16 MiB
:  1.53
:  1.41
:  1.34
|  One block
:  1.93
:  1.65
:  1.23

These figures depend on the memory bandwidth that the host has to spare, which limits
staging before the link does. With less of it, staging also needs more cores.

With a kernel that checks every byte, a feed of 16 MiB blocks reaches 0.88 of the
pinned bandwidth at a depth of 2, and 0.98 at a depth of 4. When the results are also
copied back, the throughput is 48.5 GB/s in each direction, which is 1.83 times as
fast as the same steps on one stream. When threads that simulate a card write 10 GB/s
into that ring for 10 seconds, nothing is lost or corrupted, and memory use does not
grow on the host or the GPU.

# RINGS ON THE CPU

[[ *Job*
:] *Time*
|  Claim, publish, acquire and release
:  73 ns
|  The same, for a frame
:  102 ns
|  An empty poll
:  58 ns
|  Publish to a blocked reader on another core, every 5 us
:  0.38 us
|  The same, every 30 us
:  0.39 us
|  Reader's CPU time for a block, at 5,000 a second
:  3.3 us
|  The same, with 8 publishes for each block
:  5.4 us

# HEAPS

The baseline is CUDA's pool of pinned host memory, which takes 1,100 ns to allocate
and free.

[[ *Job*
:] *Time*
:] *Ratio*
|  Allocate and free 4 KiB to 1 MiB
:  58 ns
:  19
|  The same, with 100,000 live allocations
:  61 ns
:  18
|  Replace one of those 100,000 at random
:  150 ns
:  7.4

The last row misses the CPU's cache in the metadata. Under a random churn of sizes
from 256 bytes to 4 MiB, a heap of 1 GiB fails no allocation up to 82% full if each
power of two is equally likely, and up to 86% if each size is. Rounding the sizes to
powers of two reaches 64% and 68%.

# CAPTURE

These figures are from release 1.2 on the same kind of machine. A thread or a
process plays the card.

Behind a counter that runs at 10 GB/s, *physbuf_ring_track*(3) and a feed lose nothing.
The thread that samples the counter uses 0.022 cores with registered memory and 0.017
with staged, against 0.019 and 0.015 for a thread of the program's own.

*physbuf verify* checks 32-bit counters at 6.4 GB/s, which is 1.19 times as fast as
*memcpy*(3) reads the same ring. The ratio is 1.17 for 8 bits, and 1.03 for 64 bits
in big-endian order.

*physbuf capture* reads a character device at 6.9 GB/s, which is 0.97 of *dd*(1).

The table gives the CPU time of *physbuf capture udp://*, in seconds for each GB. The
baseline is a bare *recvmmsg*(2) loop. _Merged_ packets are sent with *UDP_SEGMENT*, so
that the kernel can deliver many at once, as it does behind a network card with GRO.

[[ *Payload*
:] *physbuf*
:] *Baseline*
:] *Ratio*
|  8 KiB
:  0.32
:  0.45
:  0.73
|  1 KiB
:  1.18
:  2.18
:  0.54
|  8 KiB, merged
:  0.26
:  0.24
:  1.05
|  1 KiB, merged
:  0.35
:  0.73
:  0.48

The sender is not paced, and the command lost and counted packets in some rounds.

# RECORDING

Both parts use ext4 on a virtual disk.

## By the library

*physbuf_file_write*(3) records blocks of 16 MiB at 2.9 GB/s, and
*physbuf_file_read*(3) reads them back at 3.8 GB/s. That is 1.3 and 1.1 times as fast as *dd*(1)
with direct I/O at its best block size. Through the bounce buffer the ratios are
1.3 and 1.0. There is nothing to gain on a physical disk that *dd* already
saturates.

## By the commands

The table gives the throughput of *physbuf record* as a ratio to that of
*physbuf_file_write*(3), and of *physbuf replay* to that of *physbuf_file_read*(3), on
blocks of 16 MiB in a ring of base pages. The baselines reach 2.1 and
2.4 GB/s. *record* gains by
copying to huge pages on one thread while another writes.

[[ *Stream*
:] *record*
:] *replay*
|  Blocks, written with claims
:  1.46
:  1.11
|  Blocks of a card with a lead
:  1.34
:  1.11
|  Frames of 1 MB
:  1.47
:  1.08
|  Frames of 9 kB
:  1.42
:  1.02

On a virtual machine with two cores of an AMD EPYC, *physbuf cat* fills a pipe at
2.7 GB/s, which is 1.00 times *cat*(1) of a cached file. There, ten million frames of
64 bytes take *record* 2.9 to 5.0 seconds, while their writer runs on the other core.

# LATENCY

These times are in microseconds. The first method in each table is its baseline.

## Messages

The round trip of 8 bytes to a kernel and back:

[[ *Method*
:] *Median*
:] *99th percentile*
|  Copy, launch and synchronize
:  9.54
:  13.24
|  Mailbox in mapped GPU memory
:  1.78
:  1.87
|  The same, at irregular times
:  1.78
:  1.86
|  Mailbox in host memory
:  1.66
:  2.17
|  The same, at irregular times
:  2.11
:  2.63
|  Mailbox in GPU memory, written by copies
:  5.77
:  6.31

In host memory, a message that just misses a poll waits a microsecond for the
next poll; see *physbuf-mailbox*(7).

## Blocks

The median time from publishing a lone block until the CPU sees a kernel's sum of it:

[[ *Reader*
:] *256 B*
:] *4 KiB*
:] *64 KiB*
:] *4 KiB, 99th percentile*
|  An idle feed, and a launch
:  13.9
:  14.3
:  19.0
:  19.9
|  Resident kernel, holding
:  3.9
:  4.4
:  13.6
:  5.0
|  Resident kernel, lossy
:  5.4
:  5.9
:  15.2
:  6.7
|  Resident kernel, holding, ring in mapped GPU memory
:  2.9
:  2.9
:  4.5
:  3.6

A read of host memory takes a kernel over a microsecond. It needs one to see the
publish and one for the data, and a lossy reader needs a third for the overrun
check before it can answer. With a ring in mapped GPU memory, the writer has sent the
data across PCIe before it publishes, which the next table shows.

A writer that keeps filling a holding kernel's ring of 4 blocks gets through it every
71 microseconds, its sleep and wake-up included.

## Mapped GPU memory

The median time of a complete copy between pinned memory and *gpu:*_SIZE_*,mapped*,
by *cudaMemcpyAsync*() with a synchronize, and by *physbuf_copy*(3) with each pointer:

[[ *Copy*
:] *cudaMemcpyAsync*
:] *Device pointer*
:] *Host pointer*
|  Write 4 KiB
:  6.7
:  2.0
:  1.6
|  Write 16 KiB
:  8.1
:  3.6
:  2.1
|  Write 64 KiB
:  8.6
:  6.2
:  4.7
|  Read 1 KiB
:  6.4
:  1.7
:  1.3

With the device pointer, the copy must first wait for the default stream. Opening the
first *mapped* buffer starts Vulkan, and takes about 140 ms.

# PYTHON

The table compares the Python package with the same job in C, in GB/s. The array is a PyTorch 2.11 tensor, and Python is 3.12.

[[ *Job*
:] *Python*
:] *C*
:] *Ratio*
|  Copy 1 GiB to the GPU
:  55.4
:  55.5
:  1.00
|  Copy 1 GiB from the GPU
:  55.2
:  55.3
:  1.00
|  Feed of 1 MiB blocks
:  54.8
:  54.7
:  1.00
|  The same, making a tensor of each
:  54.8
:  54.7
:  1.00
|  The same, with a kernel for each
:  49.4
:  54.7
:  0.90

The C feed launches no kernel. In the last row the CPU is the limit, at 21
microseconds a block, and a slower CPU also limits the row above. Use larger blocks
for such a loop. A copy of 4 KiB to or from a tensor takes about 22 microseconds,
against 8 in C.

# THRESHOLDS

The thresholds may change in any release. *physbuf_explain*(3) reports a copy's
route, and _src/copy/plan.c_ gives the measurement behind each value.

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
|  Pageable to GPU
:  below 2 MiB
:  driver
:  1
|  Pageable to GPU
:  larger
:  staged
:  1 per MiB, up to 12
|  Uncached to GPU
:  any
:  staged
:  1 per 32 KiB, up to 16
|  GPU to pageable
:  any
:  staged
:  1 per MiB, up to 16
|  Host to mapped GPU memory
:  up to 64 KiB
:  mapped
:  1
|  Mapped GPU memory to host
:  up to 1 KiB
:  mapped
:  1

With one CPU, a host copy of any size uses *memcpy*(3). In a batch of 4 or more
copies, the gather kernel does those of up to 1 MiB.

# METHOD

## Repeating the measurements

Use an idle machine with a GPU and its Vulkan driver, 24 GiB of free RAM, ext4 under
_/var/tmp_, and a *python3* with PyTorch. The benchmarks are built with the tests, and
*copy* needs libpmem. In a clone of the source:

```
meson setup build && ninja -C build
```

These commands then measure each section, and draw the two charts:

```
bench=build/tests/bench gpu=build/tests/gpu/stream
PATH=$PWD/build/src/cli:$PATH

# Large copies, uncached memory, small copies, opening
$bench/copy >copy.tsv
# Streams to a GPU
$bench/feed >feed.tsv
$gpu/bench-stream 10
# Rings on the CPU
$bench/ring
# Heaps
$bench/heap
# Conversions, beside VOLK if it is installed
$bench/convert
# Recording by the library, and by the commands
$bench/record /var/tmp
$bench/commands /var/tmp 1024 3
$bench/cat /var/tmp 5
$bench/file_formats /var/tmp
# Capture
$bench/track
$bench/verify
$bench/capture.sh
$bench/udp 512 3
# Between machines
$bench/network
# Latency
$gpu/bench-latency >latency.txt
# Python
PYTHONPATH=build/src/python tests/bench/python.py \\
	$bench build/src/libphysbuf.so.1

tests/bench/report.py copy.tsv --chart man/speed.svg
tests/bench/stream_chart.py feed.tsv latency.txt >man/stream.svg
```

In the output of *copy*, pageable memory is called _plain_, and the batch is
_pieces-to-gpu_. A host job's name has the number of open buffers, and ends in _-cuda_
if CUDA is running. In that of *feed*, the _paced_ jobs give the cores at 10 GB/s.
*bench-latency* prints the times to start CUDA and Vulkan, which are single samples.

## What the benchmarks do

*copy* runs each job from 64 bytes to 1 GiB, or to 64 MiB on uncached memory,
increasing the size by a factor of four. Every page is written beforehand, and
the library's result is checked. The library and its baselines alternate, for 5
to 31 samples each, or 3 if a sample takes over a second. A run shorter than
5 ms is repeated within its sample, after the same number of untimed warm-up
runs. The output has each median, the interquartile spread, and the CPU time of
all threads. The spread is under 5% for most rows, but 30 to 80% for host
copies of 16 and 64 MiB.

The uncached mapping comes from Vulkan, and is used only if its read latency
shows that it is not cached.

*feed* and *physbuf bench --stream* read a ring of 1 GiB whose writer only publishes,
16 MiB at a time, so the data is not in the CPU's cache. No kernel runs. The feed is
64 MiB deep, within 4 to 256 blocks unless it uses *physbuf_feed_acquire_many*(3). A
run takes 0.2 seconds, or 0.5 if it is paced, and *feed* gives the median of 3. The
cores are the CPU time of every thread but the writer. The baseline is the best of 8
copies at the start, so a later dip in the host's bandwidth lowers the ratios.

*bench-stream* sends 32 GiB through each feed, with a kernel that checks every byte.

*ring* pins its writer and its reader to two cores, and gives medians. *heap* times a
million pairs of calls. It finds the highest fill, in steps of 1%, at which a million
allocations all succeed while random ones are freed to stay below that fill.

*record* and *commands* include the final flush of each new file, and give the medians
of alternating rounds. *commands* takes the throughput that the command reports, without
its start-up.

*file_formats* replays a WAV, a DADA and a _.npy_ file, in turn with the same file under
*--raw*. It gives the median ratio, and fails below 0.95.

*cat* sends four laps of 512 MiB, from a ring whose writer only publishes and from a
file in turn, into one pipe of 1 MiB. Both times include the command's start.

*track* runs a counter at 10 GB/s for 3 seconds over a ring of 1 GiB, whose blocks of
1 MiB go through a feed. The baseline publishes the same counter each millisecond.

*verify* reads 8 laps of a ring of 1 GiB whose writer only publishes. *udp* has each
receiver fill cold memory once, from the same sender on loopback.

*capture.sh* compares *physbuf capture* of _/dev/zero_ into a ring of 1 GiB, with no
reader, to *dd*(1) from there to _/dev/null_ with a block of 1 GiB. Neither time includes
faulting the memory in. It gives the medians of 5 alternating rounds.

*network* sends 4 laps of a ring of 1 GiB over loopback into another, and times the last
3. It alternates with bare ZeroMQ pairs, which send without a copy and copy into place.
It has not been run on this machine, so there are no figures.

*bench-latency* times each trip separately, and checks the results. It times 500,000
messages; 100,000 for the irregular rows, each after a pause of 2 to 4 microseconds;
and 50,000 for the rows that use copies. It times 20,000 blocks of each size from a
ring of 16 MiB, each written and then left for 10 to 20 microseconds before it is
published. The kernel has 256 threads, and the CPU polls for its answer. It times
5,000 small copies of each size. A time that includes a CUDA call depends much on
the CPU's speed.

*python.py* alternates each copy with the C call for 15 samples, runs each feed 5
times for 0.2 seconds, and gives the medians. Without arguments it needs no GPU, and
compares only host blocks and copies with plain NumPy.

# SEE ALSO

*physbuf*(1), *physbuf_copy*(3), *physbuf_set_thread_limit*(3),
*physbuf-cuda*(7), *physbuf-uncached*(7), *physbuf*(7)
