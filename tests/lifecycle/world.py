# SPDX-License-Identifier: MIT
"""One run: random events in the lives of a few streams that compete for names and memory."""

import os
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from errno import EBUSY, ENOENT, EOVERFLOW, EPIPE, ETIMEDOUT
from pathlib import Path
from typing import NamedTuple

from consumers import STYLES, Reader, Recorder
from model import Account, Drop, Region, Stream, require
from processes import MOCK_DRIVER, Actor, Command, Process, eventually

import physbuf

STEPS = 250
CONSUMERS_MAX = 6
OTHER_USER = 65534
PIPE_SIZE = 4096  # that a pipe always takes without waiting


class Memory(NamedTuple):
    spec: str  # of each region
    size: int = 64 << 10
    shared: bool = True  # other processes can open it
    wraps: bool = True  # a span may cross its end
    directory: str | None = "/dev/shm"  # for files and recordings


MEMORIES = {
    "named": Memory("anon:{size},name={name}"),
    "huge": Memory("huge:{size},name={name}", size=2 << 20, directory=None),
    "tmpfs": Memory("file:{path},offset={offset},size={size}"),
    "disk": Memory("file:{path},offset={offset},size={size}", directory=None),
    "private": Memory("anon:{size}", shared=False, wraps=False),
    "memfd": Memory("memfd", shared=False),
    "wrapped": Memory("wrap", shared=False, wraps=False),
    "gpu": Memory("gpu:{size}", shared=False, wraps=False),
}


@dataclass(eq=False)
class Writer:
    stream: Stream
    process: Actor | Command
    buffer: int = 0  # an actor's slots
    ring: int = 0

    def call(self, verb: str, *numbers: int, data: bytes = b"", allow: int = 0) -> int:
        assert isinstance(self.process, Actor)
        return self.process.call(verb, self.ring, *numbers, data=data, allow=(allow,)).error


class Waiter(NamedTuple):
    """A consumer that began before its ring existed."""

    process: Actor | Command
    key: tuple[int, str]
    lossy: bool
    is_stopped: bool  # so that the stream starts without it, after the writer has waited a second
    directory: Path


class World:
    def __init__(self, memory: Memory, seed: str, seen: Counter[str]) -> None:
        self.memory, self.seen = memory, seen
        self.random = random.Random(seed)
        self.history: list[str] = []
        self.log = self.history.append
        self.directory = Path(tempfile.mkdtemp(prefix="lifecycle-", dir=memory.directory))
        self.directory.chmod(0o755)
        self.prefix = self.directory.name
        self.names = [f"{self.prefix}.{letter}" for letter in "ab"]
        self.is_file = memory.spec.startswith("file:")
        self.users = [os.geteuid()] * 3
        if self.is_file and not os.geteuid():
            self.users.append(OTHER_USER)
        self.regions = self._make_regions()

        self.processes: list[Process] = []
        self.actors: list[Actor] = []  # that can take another role
        self.buffers: dict[tuple[Actor, Region], int] = {}
        self.streams: list[Stream] = []
        self.named: dict[tuple[int, str], Stream] = {}
        self.writers: list[Writer] = []
        self.consumers: list[Reader | Recorder] = []
        self.waiters: list[Waiter] = []
        self.copies: list[tuple[Command, Region]] = []  # that wait for their input

    def _make_regions(self) -> list[Region]:
        """In a file, the middle region overlaps the others, and has another path."""
        size, spec = self.memory.size, self.memory.spec
        if not self.is_file:
            names = [f"{self.prefix}.{i}" for i in range(2)]
            return [Region(spec.format(size=size, name=name), name, 0, size) for name in names]
        paths = [self.directory / name for name in ("memory", "link", "memory")]
        paths[0].write_bytes(bytes(2 * size))
        paths[0].chmod(0o666)
        paths[1].hardlink_to(paths[0])
        return [
            Region(spec.format(path=path, offset=offset, size=size), "file", offset, size)
            for path, offset in zip(paths, (0, size // 2, size), strict=True)
        ]

    # Processes and choices

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def amount(self, most: int) -> int:
        """From 1 to `most`, and often at either end or a whole block."""
        block = self.memory.size // 16
        return min(self.random.choice([1, block, most, self.random.randint(1, most)]), most)

    def new_actor(self, user: int) -> Actor:
        actor = Actor(self.random.choice(["C", "Python"]), user, self.log)
        self.processes.append(actor)
        return actor

    def any_actor(self, user: int) -> Actor:
        actors = [actor for actor in self.actors if actor.user == user]
        if not actors or (self.memory.shared and self.chance(0.5)):
            self.actors.append(self.new_actor(user))
            return self.actors[-1]
        return self.random.choice(actors)

    def command(self, *words: str, user: int | None = None) -> Command:
        command = Command(list(words), os.geteuid() if user is None else user, self.log)
        self.processes.append(command)
        return command

    def buffer(self, actor: Actor, region: Region) -> int:
        if (actor, region) not in self.buffers:
            self.buffers[actor, region] = slot = actor.new_slot()
            actor.call("open", slot, region.size, data=region.spec)
        return self.buffers[actor, region]

    def status(self, stream: Stream) -> physbuf.RingStatus | None:
        rings = physbuf.list_rings()
        return next((r for r in rings if (r.owner, r.name) == (stream.user, stream.name)), None)

    def running(self, *kinds: str) -> Writer | None:
        writers = [w for w in self.writers if w.stream.state == "running"]
        writers = [w for w in writers if not kinds or w.stream.kind in kinds]
        return self.random.choice(writers) if writers else None

    def consumers_of(self, stream: Stream) -> list[Reader | Recorder]:
        return [c for c in self.consumers if c.account.stream is stream and not c.done]

    def damage(self, stream: Stream) -> None:
        stream.damaged = True
        for consumer in self.consumers_of(stream):
            consumer.account.may_lose = True

    def observe(self) -> None:
        self.consumers = [consumer for consumer in self.consumers if not consumer.done]
        for consumer in self.consumers:
            consumer.account.observe()

    # Taking memory

    def take(self, region: Region, user: int, name: str, attempt: Callable[[], int]) -> bool:
        """`attempt` tries to write to `region`, and to take `name`. It returns 0 or EBUSY."""
        rivals = [
            writer.stream
            for writer in self.writers
            if writer.stream.region.overlaps(region)
            or (name and (writer.stream.user, writer.stream.name) == (user, name))
        ]
        older = [stream for stream in self.streams if stream.region.overlaps(region)]
        in_use = any(stream.state == "running" for stream in rivals)
        in_use |= any(region.overlaps(other) for _, other in self.copies)
        if attempt():
            # A finished writer may keep its memory until it closes. Only root can tell the
            # readers of another user's ring.
            others = user and any(stream.user != user for stream in older)
            require(in_use or rivals or others, "EBUSY, though nothing uses the name or the memory")
            self.seen["EBUSY"] += 1
            return False
        require(not in_use, "it has taken the name or the memory of a living writer")
        for stream in older:
            self.seen["another user's memory taken"] += stream.user != user
            stream.taken = True
            self.damage(stream)
        return True

    def start_writer(self) -> None:
        name = self.random.choice(self.names) if self.memory.shared else ""
        self._start_writer(self.random.choice(self.users), name, self.random.choice(self.regions))

    def restart_writer(self) -> None:
        """A writer ends in any way, and the next takes its name, its memory or both at once."""
        if not (writer := self.running()):
            return
        old = writer.stream
        if self.chance(0.6):
            self._finish(writer)
        if writer in self.writers:
            self._stop(writer, kill=self._may_kill(writer))
        self.observe()
        stays = old.region in self.regions and self.chance(0.5)
        self._start_writer(
            old.user, old.name, old.region if stays else self.random.choice(self.regions)
        )

    def _start_writer(self, user: int, name: str, region: Region) -> None:
        kinds = ["cpu", "cpu", "claiming card", "card", "card", "watched"]
        kind = self.random.choice(kinds + ["replay"] * self.memory.shared)
        lead = region.size // self.random.choice([4, 16]) if kind in ("card", "watched") else 0
        records = self.random.choice([0, 0, 0, 4, 1024]) if kind != "replay" else 0
        if kind == "replay" and self.chance(0.3):
            region = Region(f"anon:{region.size}", f"new {len(self.history)}", 0, region.size)
        source = random.Random(self.random.random())
        stream = Stream(user, name, region, kind, lead, records, source, limit=lead)
        start = self._start_replay if kind == "replay" else self._create_ring
        if self.take(region, user, name, lambda: start(stream)):
            older = self.named.get((user, name))
            if older and name and self.consumers_of(older) and not older.taken:
                self.seen["name taken"] += 1
            self.named[user, name] = stream
            self.streams.append(stream)
            for waiter in [waiter for waiter in self.waiters if waiter.key == (user, name)]:
                self._admit(waiter, stream)

    def _create_ring(self, stream: Stream) -> int:
        actor = self.any_actor(stream.user)
        writer = Writer(stream, actor, self.buffer(actor, stream.region), actor.new_slot())
        options = {
            "name": stream.name,
            "writer": stream.kind.split()[-1],
            "lead": stream.lead,
            "frames": stream.records,
            "max_frame": stream.records and stream.size // 2,
        }
        text = ",".join(f"{key}={value}" for key, value in options.items() if value)
        error = actor.call("create", writer.ring, writer.buffer, data=text, allow=(EBUSY,)).error
        if not error:
            self.writers.append(writer)
            if stream.kind == "watched":
                writer.call("watch")
        return error

    def _start_replay(self, stream: Stream) -> int:
        words = ("replay", "--readers", "0", "--memory", stream.region.spec, "-", stream.name)
        replay = self.command(*words, user=stream.user)

        def has_ring() -> bool:
            status = self.status(stream)
            return bool(status and status.writer_pid == replay.pid)

        eventually(lambda: replay.has_ended() or has_ring(), "replay has a ring")
        if replay.has_ended():
            return replay.result(EBUSY)[0]
        replay.settle()
        stream.limit = stream.size
        self.writers.append(Writer(stream, replay))
        return 0

    def copy(self) -> None:
        """Every way in which the command writes to memory that a user names."""
        user, region = self.random.choice(self.users), self.random.choice(self.regions)
        way = self.random.choice(["spec", "spec", "pipe", "bench", "path" if self.is_file else ""])
        if way == "path":
            region = Region(str(self.directory / "link"), "file", 0, 2 * region.size)
        junk = self.directory / "junk"
        junk.write_bytes(self.random.randbytes(region.size))
        junk.chmod(0o644)

        def attempt() -> int:
            if way == "bench":
                words = ["bench", "--write", "--force", "--no-gpu", "--size", "4K"]
            else:
                words = ["copy", "--short", "-" if way == "pipe" else str(junk)]
            command = self.command(*words, region.spec, user=user)
            if way == "pipe":
                command.settle()
                if not command.has_ended():
                    self.copies.append((command, region))
                    return 0
            return command.result(EBUSY)[0]

        self.seen["copied"] += self.take(region, user, "", attempt)

    def end_copy(self) -> None:
        if self.copies:
            command, _ = self.copies.pop()
            command.feed(self.random.randbytes(PIPE_SIZE))
            command.result()

    def remove(self) -> None:
        if not self.named:
            return
        (user, name), stream = self.random.choice(list(self.named.items()))
        writers = [writer for writer in self.writers if writer.stream is stream]
        force = self.chance(0.5)
        command = self.command("rm", *["--force"] * force, f"{user}/{name}")
        error, _ = command.result(EBUSY, ENOENT)
        in_use = bool(writers or self.consumers_of(stream))
        require(error != ENOENT or not in_use, "rm does not find a ring that is in use")
        require((error == EBUSY) == (in_use and not force), "rm is wrong about the ring's use")
        if error == EBUSY:
            return
        del self.named[user, name]
        stream.taken = True
        self.damage(stream)
        for writer in writers:
            if isinstance(writer.process, Actor):
                require(writer.call("claim", data=b"x", allow=EPIPE), "a removed ring goes on")
            self._stop(writer, kill=isinstance(writer.process, Command))

    # Writing

    def _run_card(self, writer: Writer, end: int) -> None:
        """The card writes up to `end`, whether or not its writer's process lives."""
        stream, actor = writer.stream, writer.process
        assert isinstance(actor, Actor)
        while stream.written < end:
            offset = stream.written % stream.size
            data = stream.data(stream.written, min(end, stream.written + stream.size - offset))
            if self.memory.shared:
                with physbuf.open(stream.region.spec) as buffer:
                    buffer[offset : offset + len(data)] = data
            else:
                actor.call("store", writer.buffer, offset, data=data)
            stream.written += len(data)
        self.log(f"  the card of {stream.name} has written up to {end}")

    def _most(self, stream: Stream, most: int, start: int) -> int:
        """`most`, or less if a span of that size at `start` is not possible."""
        most = min(most, stream.size // 2) if stream.records else most
        return most if self.memory.wraps else min(most, stream.size - start % stream.size)

    def _missing(self) -> int:
        return self.amount(3 * self.memory.size) if self.chance(0.15) else 0

    def _fill(self, writer: Writer) -> None:
        """Put bytes in the ring, and do not publish them."""
        stream = writer.stream
        pending = stream.written - stream.published
        most = (stream.lead if stream.kind == "card" else stream.size // 2) - pending
        if most <= 0 or (pending and stream.records):
            return
        end = stream.written + self.amount(self._most(stream, most, stream.written))
        if stream.kind == "watched":
            writer.call("count", end)
            stream.limit = end + stream.lead
        if not stream.claims:
            self._run_card(writer, end)
        elif not self._claim(writer, "claim", end):
            stream.written = end

    def _claim(self, writer: Writer, verb: str, end: int, missing: int = 0) -> int:
        stream = writer.stream
        data = stream.data(stream.written, end)
        if writer.call(verb, missing, data=data, allow=ETIMEDOUT):
            holders = [c.account for c in self.consumers_of(stream) if c.account.holds]
            behind = [a for a in holders if stream.records or a.needed + stream.size < end]
            require(behind, "a claim waits, though no holding reader needs the space")
            self.seen["a writer was held back"] += 1
            return ETIMEDOUT
        stream.limit = max(stream.limit, end)
        return 0

    def _published(self, stream: Stream, start: int, end: int, missing: int = 0) -> None:
        if start > stream.published:
            stream.holes.append(range(stream.published, start))
            self.damage(stream)
        if missing:
            stream.drops.append(Drop(start, missing, False))
        if stream.records and end > start:
            stream.frames[start] = end - start
        stream.published = end
        stream.written = end if stream.records and stream.claims else max(stream.written, end)
        stream.limit = max(stream.limit, end + stream.lead)

    def _publish(self, writer: Writer, end: int, allow: int = 0) -> int:
        stream = writer.stream
        start, missing = stream.published, 0
        if stream.records:
            start += self.random.randrange(end - start) if self.chance(0.03) else 0
            missing = self._missing()
            error = writer.call("frame", start, end - start, missing, allow=allow)
        else:
            error = writer.call("publish", end, allow=allow)
        self._published(stream, start, end, missing)
        return error

    def write(self) -> None:
        if writer := self.running():
            self._write(writer)

    def _write(self, writer: Writer) -> None:
        stream = writer.stream
        if isinstance(writer.process, Command):
            self._feed_replay(writer.process, stream)
        elif (
            writer.process.language == "Python"
            and stream.kind == "cpu"
            and stream.written == stream.published
            and self.chance(0.5)
        ):
            start, missing = stream.written, self._missing() if stream.records else 0
            end = start + self.amount(self._most(stream, stream.size // 2, start))
            if not self._claim(writer, "write", end, missing):
                self._published(stream, start, end, missing)
        else:
            self._fill(writer)
            pending = self._most(stream, stream.written - stream.published, stream.published)
            if pending and self.chance(0.8):
                size = pending if self.chance(0.8) else self.amount(pending)
                self._publish(writer, stream.published + size)

    def _feed_replay(self, replay: Command, stream: Stream) -> None:
        for _ in range(self.random.randint(1, 4)):
            end = stream.published + self.amount(PIPE_SIZE)
            self._make_space(stream)
            replay.feed(stream.data(stream.published, end))
            self._await_position(stream, end)
            replay.settle()
            self._published(stream, stream.published, end)
            stream.limit = end + stream.size
            self.observe()

    def _make_space(self, stream: Stream) -> None:
        """Replay claims ahead of its input, and cannot be told not to wait for its readers."""
        for consumer in self.consumers_of(stream):
            account = consumer.account
            if account.holds and account.needed < stream.published - stream.size // 4:
                consumer.catch_up()

    def _await_position(self, stream: Stream, position: int) -> None:
        eventually(
            lambda: (status := self.status(stream)) and status.position == position,
            "replay publishes what its pipe gave",
        )

    def drop(self) -> None:
        if not (writer := self.running("cpu", "claiming card", "card", "watched")):
            return
        stream, size = writer.stream, self.amount(3 * self.memory.size)
        if not stream.records:
            stream.drops.append(Drop(stream.published, size, self.chance(0.5)))
            writer.call("drop", size, stream.drops[-1].is_estimate)
        elif stream.written == stream.published:
            writer.call("frame", stream.published, 0, size)
            self._published(stream, stream.published, stream.published, size)

    def exceed_lead(self) -> None:
        """A card runs past its lead. Readers go on for a while before its writer finds out."""
        if not (writer := self.running("card", "claiming card")):
            return
        stream = writer.stream
        end = stream.limit + self.amount(2 * stream.size)
        if stream.records:
            end = min(end, stream.published + self._most(stream, stream.size, stream.published))
        if end <= stream.limit:
            return
        self.damage(stream)
        stream.outrunning = True
        self._run_card(writer, end)
        for consumer in self.consumers_of(stream):
            if self.chance(0.7):
                self._read(consumer)
        require(self._publish(writer, end, EOVERFLOW), "the writer is not told of its lead")
        stream.outrunning = False
        stream.exceeded += 1

    def finish(self) -> None:
        if writer := self.running():
            self._finish(writer)

    def _finish(self, writer: Writer) -> None:
        stream = writer.stream
        if isinstance(writer.process, Command):
            self._make_space(stream)
            writer.process.end_input()
            writer.process.result()
            self.writers.remove(writer)
            stream.state = "finished"
            return
        writer.call("finish")
        stream.state = "finished"
        if self.chance(0.8):
            self._stop(writer, kill=False)

    def stop_writer(self) -> None:
        if self.writers:
            writer = self.random.choice(self.writers)
            self._stop(writer, kill=self._may_kill(writer))

    def _may_kill(self, writer: Writer) -> bool:
        return isinstance(writer.process, Command) or (self.memory.shared and self.chance(0.6))

    def _stop(self, writer: Writer, kill: bool) -> None:
        if not kill:
            writer.call("close")
            self._writer_gone(writer)
            return
        process = writer.process
        self.log(f"  kill {process.pid}")
        process.kill()
        self.actors = [actor for actor in self.actors if actor is not process]
        for consumer in self.consumers:
            consumer.done |= consumer.process is process
        for other in [other for other in self.writers if other.process is process]:
            self._writer_gone(other)

    def _writer_gone(self, writer: Writer) -> None:
        stream = writer.stream
        self.writers.remove(writer)
        if stream.state == "running":
            stream.state = "abandoned"
            if not stream.claims:  # nobody has stopped the card
                self.damage(stream)
                self._run_card(writer, stream.written + self.amount(stream.size))

    # Reading

    def _start_recorder(self, name: str, lossy: bool, *options: str) -> tuple[Command, Path]:
        directory = Path(tempfile.mkdtemp(dir=self.directory))
        options += ("--lossy",) * lossy
        options += ("--rotate", str(self.memory.size)) * self.chance(0.3)
        return self.command("record", *options, name, str(directory / "shot")), directory

    def _add_recorder(
        self, record: Command, directory: Path, stream: Stream, start: str, lossy: bool
    ) -> None:
        account = Account(stream, start, 0 if stream.records else 1, not lossy)
        eventually(lambda: record.has_ended() or any(directory.iterdir()), "record has begun")
        if record.has_ended() and not any(directory.iterdir()):
            record.result(*self._absent(stream))
            return
        recorder = Recorder(record, directory, account, lambda: self.status(stream), self.seen)
        # One that no claim waits for cannot change what happens next, so it may race with it.
        recorder.runs_freely = (lossy or not stream.claims) and self.chance(0.5)
        self.consumers.append(recorder)
        recorder.catch_up()

    def _add_reader(
        self, actor: Actor, slots: list[int], ring: int, stream: Stream, start: str, lossy: bool
    ) -> None:
        blocks = [stream.size // 4, stream.size // 16, stream.size // 64]
        blocks += [stream.size // 13] * self.memory.wraps + [0] * 4 * bool(stream.records)
        block = self.random.choice(blocks)
        styles = [style for style in STYLES[actor.language] if MOCK_DRIVER or "feed" not in style]
        style, slot = self.random.choice(styles), actor.new_slot()
        if "feed" in style and self.memory.spec.startswith("gpu:"):
            style = styles[0]
        actor.call("reader", slot, ring, block, lossy, start == "oldest", data=style)
        account = Account(stream, start, block, not lossy)
        self.consumers.append(Reader(actor, [slot, *slots], style, account, self.seen))

    def _absent(self, stream: Stream) -> tuple[int, ...]:
        """A ring goes with its last user, and the memory that a replay made goes with it."""
        return () if any(writer.stream is stream for writer in self.writers) else (ENOENT,)

    def start_consumer(self) -> None:
        streams = [writer.stream for writer in self.writers]
        if self.memory.shared:
            streams = [s for s in self.named.values() for _ in range(3 if s in streams else 1)]
        if not streams or len(self.consumers) >= CONSUMERS_MAX:
            return
        stream = self.random.choice(streams)
        name, lossy = f"{stream.user}/{stream.name}", self.chance(0.4)
        start = self.random.choice(["next", "next", "oldest"])
        way = self.random.choice(["attach", "attach", "record", "record", "join", "own"])
        writer = next((writer for writer in self.writers if writer.stream is stream), None)
        if writer and isinstance(writer.process, Actor) and (way == "own" or not stream.name):
            self._add_reader(writer.process, [], writer.ring, stream, start, lossy)
        elif way == "record":
            record, directory = self._start_recorder(name, lossy, *["--oldest"] * (start != "next"))
            self._add_recorder(record, directory, stream, start, lossy)
        else:
            actor = self.any_actor(self.random.choice([os.geteuid(), stream.user]))
            ring, allow = actor.new_slot(), self._absent(stream)
            can_join = actor.language == "C" and actor.user == stream.user
            if way == "join" and can_join and stream.region in self.regions:
                buffer = self.buffer(actor, stream.region)
                error = actor.call("join", ring, buffer, data=stream.name, allow=allow).error
            else:
                error = actor.call("attach", ring, data=name, allow=allow).error
            if not error:
                self._add_reader(actor, [ring], ring, stream, start, lossy)

    def start_waiter(self) -> None:
        key = self.random.choice(self.users), self.random.choice(self.names)
        older, name, lossy = self.named.get(key), f"{key[0]}/{key[1]}", self.chance(0.4)
        if any(w.key == key for w in self.waiters) or (older and older.state == "running"):
            return
        process: Actor | Command
        if self.chance(0.4):
            process, directory = self._start_recorder(name, lossy, "--wait")
        else:
            process, directory = self.new_actor(os.geteuid()), self.directory
            process.send("wait", process.new_slot(), data=name)
        is_stopped = self.chance(0.02)
        process.settle()
        if is_stopped:
            process.pause()
        self.waiters.append(Waiter(process, key, lossy, is_stopped, directory))

    def _admit(self, waiter: Waiter, stream: Stream) -> None:
        """Its ring has come. The writer may lap the ring before it has a reader."""
        process, writer = waiter.process, self.writers[-1]
        self.waiters.remove(waiter)
        if waiter.is_stopped or (isinstance(process, Actor) and self.chance(0.5)):
            for _ in range(self.random.randint(1, 30)):
                self._write(writer)
                self.observe()
        process.resume()
        if isinstance(process, Command):
            self._add_recorder(process, waiter.directory, stream, "zero", waiter.lossy)
        else:
            process.receive()
            self._add_reader(process, [process.slots], process.slots, stream, "zero", waiter.lossy)

    def _read(self, consumer: Reader | Recorder) -> None:
        if isinstance(consumer, Recorder) or self.chance(0.3):
            consumer.catch_up()
        elif consumer.held and self.chance(0.4):
            consumer.release()
        else:
            for _ in range(self.random.randint(1, 4)):
                if not consumer.acquire():
                    break

    def read(self) -> None:
        if self.consumers:
            self._read(self.random.choice(self.consumers))

    def stop_consumer(self) -> None:
        if not self.consumers:
            return
        consumer = self.random.choice(self.consumers)
        if isinstance(consumer, Recorder) and self.chance(0.5):
            consumer.kill()
        else:
            consumer.quit()

    def list_rings(self) -> None:
        rings = {ring["name"]: ring for ring in self.command("ls").result()[1]["rings"]}
        for stream in [w.stream for w in self.writers if w.stream.state == "running"]:
            if any((user, stream.name) in self.named for user in set(self.users) - {stream.user}):
                continue
            expected = {
                "state": "running",
                "position": stream.published,
                "missing": sum(drop.size for drop in stream.drops),
                "estimated": sum(drop.size for drop in stream.drops if drop.is_estimate),
                "lead_exceeded": stream.exceeded,
            }
            shown = {key: rings.get(stream.name, {}).get(key) for key in expected}
            require(shown == expected, f"ls shows {shown}, not {expected}")

    # A run

    def step(self, event: Callable[[], None]) -> None:
        self.log(event.__name__)
        event()
        for consumer in self.consumers:
            is_free = isinstance(consumer, Recorder) and consumer.runs_freely and not consumer.done
            if is_free and consumer.account.stream.state != "running":
                consumer.catch_up()  # or it would exit at a time of its own
        self.observe()

    def run(self) -> None:
        weights = {
            self.write: 40,
            self.read: 25,
            self.start_writer: 6,
            self.start_consumer: 8,
            self.drop: 3,
            self.exceed_lead: 2,
            self.finish: 1,
            self.stop_writer: 1,
            self.restart_writer: 2,
            self.stop_consumer: 1,
        }
        if self.memory.shared:
            weights |= {self.start_waiter: 2, self.copy: 2, self.end_copy: 5}
            weights |= {self.remove: 0.5, self.list_rings: 0.5}
        for event in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            self.step(event)
        while any(writer.stream.state == "running" for writer in self.writers):
            self.step(self.finish)
        self.log("the end")
        for consumer in self.consumers:
            eventually(lambda c=consumer: c.done or c.catch_up(), "a reader gets to the end")

    def close(self) -> None:
        for process in self.processes:
            process.kill()
        names = [f"{user}/{name}" for user in set(self.users) for name in self.names]
        names += [region.backing for region in self.regions if "name=" in region.spec]
        self.command("rm", "--force", *names).result(ENOENT)
        if self.is_file:  # ends what killed processes left, before another file gets the inode
            self.command("copy", os.devnull, str(self.directory / "memory")).result()
        shutil.rmtree(self.directory)
        left = [path.name for path in Path("/dev/shm").glob(f"physbuf.*{self.prefix}*")]
        require(not left, f"rm has left {left}")
