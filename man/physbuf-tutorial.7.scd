physbuf-tutorial(7)

# NAME

physbuf-tutorial - from a clone to a GPU, a recording and a second machine

# DESCRIPTION

A card writes into a _ring_, a circular buffer with a name. Other programs attach to the
ring by that name, and each gets every byte intact or counted as lost.

Work in the clone, in one *bash*(1). Type what follows each "$", with any indented line
after it. The other lines are part of what you should see, though numbers other than 0
may differ. Save each program under the name in its first line. As root, omit *sudo*.
Steps 3 and 4 need a reboot and a card. *Without those, go from step 2 to step 5.*

# 1. INSTALL

These commands are for Debian 12; *physbuf-install*(7) says what each package is for.
For a GPU, install the CUDA toolkit first.

```
$ sudo apt update
$ sudo apt install gcc libc6-dev dpkg-dev meson pkg-config scdoc
$ sudo apt install liburing-dev libhugetlbfs-dev libjson-c-dev
$ sudo apt install libarchive-dev libsndfile1-dev libzmq3-dev
$ sudo apt install python3-dev python3-numpy
$ meson setup build -Dtests=disabled && ninja -C build
$ sudo meson install -C build && sudo ldconfig
$ export PYTHONPATH=$PWD/build/src/python
```

Repeat the last line in each new shell. *physbuf --version* now lists the features that
were built: step 5 needs *cuda* for a GPU, step 6 *json-c*, and step 7 *zmq*.

# 2. A SIMULATED CARD

Most cards have a test mode in which they count. This program does that, at 10 MB/s:

```
# simulate.py
import array, itertools, sys, time

for n in itertools.cycle(range(0, 2**32, 2**18)):
    sys.stdout.buffer.write(array.array("I", range(n, n + 2**18)))
    time.sleep(0.1)
```

Capture its output into the ring _adc_, as real 32-bit integers (see
*physbuf-samples*(7)), and check the count:

```
$ python3 simulate.py |
      physbuf capture --header datatype=ri32_le - adc &
$ physbuf verify --wait --size 10M adc
errors: 0 in 10 MiB; counted as lost: 0 bytes
```

Like a card, *capture* never waits: what a slow reader leaves no space for is counted as
lost. An _error_ is a break in the count that no such loss explains. *physbuf top* shows
each reader's lag and loss. Leave the card running for step 5, or stop it for step 3,
with *kill %python3*.

# 3. MEMORY FOR A CARD

*With an IOMMU, you can skip this step.* Bind the card to vfio-pci as
*physbuf-deploy*(7) shows, and in step 4 use the spec _1G,name=adc_. That memory stays
until *physbuf rm adc*.

Otherwise a card needs memory with a fixed address. On x86 the best is device DAX: RAM
that is set aside at boot, which a group can use without root and a GPU can read without
a CPU copy. This command changes nothing, and prints a kernel parameter and where to put
it:

```
$ physbuf reserve 1G --dax --group daq
memmap=1040M!0x180000000
```

Add the parameter that it prints for your machine, and reboot. Then make the device,
which needs the package _ndctl_, and join its group. What ndctl says about a TPM or a
missing key file is harmless.

```
$ physbuf reserve 1G --dax --group daq --setup | sudo sh
$ sudo usermod -aG daq "$USER"
```

Log in again, and repeat the *export* of step 1. A _spec_ names the memory. Put the ring
there:

```
$ spec=dax:/dev/physbuf-dax,size=1G
$ python3 simulate.py |
  physbuf capture --header datatype=ri32_le --memory $spec - adc &
$ physbuf verify --wait --size 10M adc
errors: 0 in 10 MiB; counted as lost: 0 bytes
$ kill %python3; wait
```

Other memory differs only in its set-up and its spec. For reserved RAM, follow *physbuf
reserve 1G*, and use the spec _reserved_. Its readers need root too, so work in a root
shell from here on. On arm64, use *--huge* in place of *--dax*.
*physbuf-deploy*(7) compares them, and *sudo physbuf doctor* says what is wrong
with a set-up. _tests/README.md_ shows how to try one in a virtual machine.

# 4. A REAL CARD

If the card's driver has a device to read, such as _/dev/xdma0_c2h_0_, give that to
*capture* in place of the "-" of step 2, with a larger ring such as *--memory 4G*.
*physbuf-capture*(7) covers those, cameras and UDP, and also a card with no driver that
you start yourself and whose counter *capture* follows.

This program drives a card that writes a circular buffer and counts the bytes. Put in
the registers of yours.

```
# card.py
import signal, sys, time, physbuf

# Indices of 32-bit registers in BAR 0: their byte offsets over 4
RUN, BUSY, COUNT, SIZE, ADDRESS_LOW, ADDRESS_HIGH = range(6)
END = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

def stop(registers):
    registers[RUN] = 0
    deadline = time.monotonic() + 5
    while registers[BUSY]:
        if time.monotonic() > deadline:
            sys.exit("the card stays busy; check RUN and BUSY")

with (physbuf.Device(sys.argv[1]) as card,
      physbuf.create_ring(sys.argv[2], "adc", writer="card",
          lead="64K", header={"datatype": "ri32_le"}) as ring):
    bar = card.bar(0)
    registers = memoryview(bar).cast("I")
    stop(registers)  # an earlier program may have left it running
    [(address, size)] = card.map(ring.buffer)  # turns DMA on
    registers[ADDRESS_LOW] = address % 2**32
    registers[ADDRESS_HIGH] = address >> 32
    registers[SIZE], registers[COUNT] = size, 0
    ring.track(bar, 4 * COUNT, bits=32, rate="1G")
    signal.pthread_sigmask(signal.SIG_BLOCK, END)
    registers[RUN] = 1
    signal.sigwait(END)
    stop(registers)
```

The loss is counted correctly only if two numbers are true of your card. _rate_ is the
most bytes that it can write in a second, and _lead_ is the most that can reach memory
before the counter shows it. Too high a _rate_ also causes loss, as readers must assume
that the card is that fast. If the counter returns to 0 at the buffer's end, add
_wrap="ring"_; *physbuf_ring_track*(3) has the other kinds. For a reader to get the
first byte, call _ring.wait_readers()_ before you start the card.

For a card with fewer than 64 address bits, give *reserve* the option *--dma-bits*, and
add *dma_bits=* to the spec. A card that takes an address for each transfer uses
*claim*() and *publish*() in place of *track*(); see *physbuf-python*(7). One that reads
a table of descriptors gets the table's _address_. Import _struct_, and fill the table
in your card's format. Without an IOMMU, it too needs memory with a fixed address.

```
table = physbuf.open("4K")
[(address, _)] = card.map(table)
for i, (start, length) in enumerate(card.map(ring.buffer)):
    struct.pack_into("<QII", table, 16 * i, start, length, 0)
table.sync_for_device()
```

Find the card's address with *physbuf doctor*, take its registers, and start it:

```
$ pci=0000:17:00.0
$ sudo chown "$USER" /sys/bus/pci/devices/$pci/{config,resource0}
$ python3 card.py $pci dax:/dev/physbuf-dax,size=1G &
$ physbuf verify --wait --size 10M adc
errors: 0 in 10 MiB; counted as lost: 0 bytes
```

That access lasts until the next boot, and is as powerful as root's. If an IOMMU or
Secure Boot is on, bind the card to vfio-pci instead; see *physbuf-deploy*(7). The
program stays the same. If no data comes, *physbuf peek --changes adc* shows whether the
card writes, and where. _examples/card_to_gpu.c_ is this step and the next in C.

# 5. THE GPU

The remaining steps read _adc_, so the card of step 2 or step 4 must be running. This
program gets each block as a tensor on GPU 0, while the next blocks are being copied
there. It needs PyTorch, which step 1 did not install, or CuPy, with _cupy_ for _torch_.
*With no GPU*, remove ", gpu=0", and write _numpy_ for _torch_. If Python finds no
_numpy_, run Debian's, _/usr/bin/python3_.

```
# gpu.py
import itertools, physbuf
from torch import from_dlpack

with physbuf.attach("adc", timeout=10) as ring:
    for block in itertools.islice(ring.blocks("1M", gpu=0), 3):
        samples = from_dlpack(block.array)
        low, high = int(samples.min()), int(samples.max())
        print(f"from {low} to {high}, {block.skipped} bytes lost")
```

```
$ python3 gpu.py
from 7864320 to 8126463, 0 bytes lost
from 8126464 to 8388607, 0 bytes lost
from 8388608 to 8650751, 0 bytes lost
```

Each block goes on where the last one ended. _dtype="float32"_ unpacks any sample type;
see *physbuf-python*(7).

# 6. A RECORDING

```
$ physbuf record --size 10M adc shot
$ physbuf verify shot
errors: 0 in 10 MiB; counted as lost: 0 bytes
```

_shot.sigmf-data_ now has the samples, and _shot.sigmf-meta_ their type and the place
and size of each gap. Without *--size*, Ctrl-C ends the recording. Played into a ring,
it stands in for the card:

```
$ physbuf replay shot again &
$ physbuf verify --wait again
errors: 0 in 10 MiB; counted as lost: 0 bytes
```

# 7. A SECOND MACHINE

Offer the stream. It is encrypted with a key, which the first *send* creates:

```
$ physbuf send adc tcp://127.0.0.1:5555 &
```

Receive it into the ring _far_, which programs read as they do _adc_. Until _far_ has a
reader, *receive* holds the stream back and _adc_ fills up, so start both at once:

```
$ { physbuf receive tcp://127.0.0.1:5555 far &
      physbuf verify --wait --size 10M far; }
errors: 0 in 10 MiB; counted as lost: 0 bytes
```

That used one machine. With two, give both commands the sender's address in place of
127.0.0.1, and first copy _~/.config/physbuf/key_ to the same place on the receiver,
with *scp -p*. *physbuf-network*(7) covers fast links and several receivers.

Last, stop the card, which finishes the stream:

```
$ kill %python3; wait  # for send and receive, which end with it
```

# SEE ALSO

*physbuf*(1), *physbuf*(7), *physbuf-ring*(7), *physbuf-python*(7), and
_examples/README.md_ in the source, which names a program for each job
