"""One process's connection to the device: its context, its names for what that holds, and what it has yet to print."""

import itertools
import time
from typing import TYPE_CHECKING, TypeVar, cast

from warpcount.certainty.streams import Clock
from warpcount.code.sources import SourceTree
from warpcount.device import properties
from warpcount.device.context import Context
from warpcount.device.errors import CudaError, Status
from warpcount.device.fatbins import Fatbin
from warpcount.device.graphs.operations import Operation
from warpcount.device.memory import Buffer
from warpcount.device.modules import Function
from warpcount.device.streams import Stream, Work
from warpcount.gpus.devices import Gpu
from warpcount.host.counting import Counting
from warpcount.host.guards import Guards
from warpcount.host.ledger import Block, Ledger
from warpcount.host.origins import Origin, Origins
from warpcount.host.registry import Registry, Stub
from warpcount.host.transport.mapping import SharedMapping
from warpcount.host.transport.mirrors import Mirrors
from warpcount.host.transport.process import Process
from warpcount.host.transport.untouched import Untouched
from warpcount.native.layout.standins import ENTRY_SIZE, RUNTIME, number_of

if TYPE_CHECKING:
    from warpcount.host.checks import Checks

State = TypeVar("State")

_STDOUT, _STDERR = 1, 2
_MOST_HELD_TEXT = 8 << 20


class Session:
    def __init__(
        self, name: str, number: int, gpu: Gpu, process: Process, ledger: Ledger, counting: Counting, tree: SourceTree
    ) -> None:
        self.tree = tree
        self.name, self.gpu, self.ledger, self.counting = name, gpu, ledger, counting
        self.number = number
        """Among the run's processes."""
        self.release = RUNTIME.releases[-1]
        """The major version of the library that the call in hand came through."""
        self.is_paused = False
        """By `cudaProfilerStop`."""
        self.process, self.program = process, process.channel
        self.lineage = [process.pid, *process.ancestors()]
        self.origins = Origins(number, process.pid, ledger.lines, ledger.tests, ledger.note)
        self.attributes = properties.attributes(gpu)
        process.share_memory(gpu.memory_bytes)
        self.greeting = self.program.read_greeting()
        self.mapping = SharedMapping(process.mapping, self.greeting.base, self.program)
        self.context = Context(gpu, self.mapping)
        self.context.follow_work(counting.predicts_time, counting.counts_only, ledger.note)
        self.memory, self.mirrors = self.context.memory, Mirrors()
        self.untouched = Untouched(process.mapping_file, self.mapping, self.memory.host_doubt)
        self.guards = Guards(self.mapping.watch, self.memory, self.program)
        self.memory.races.on_doubt = ledger.doubt
        self.checks: Checks | None = None
        if counting.findings:
            from warpcount.host import checks  # which counting never needs

            self.checks = checks.Checks(counting.findings, process, self.context, ledger, self.origin, tree)
            self.mapping.quarantine(checks.QUARANTINED)
        self.preparing = 0.0
        """The seconds spent on getting kernels ready, which event times leave out."""
        self.default_stream = 0
        """That of the call in hand, if it names none."""
        self.unfinished: dict[tuple[int, int], str] = {}
        """By thread and handle, the polls that were last told "not ready"."""
        self.last_calls: dict[int, int] = {}
        """By thread, the number of its last among all of the process's calls."""
        self.calls_made = 0
        self.registry = Registry(self.program, self.context, name, lambda code: Fatbin(code, name, gpu, tree))
        self.stubs = self.registry.stubs
        self._states: dict[type, object] = {}
        self.next_allocation = itertools.count(1).__next__
        self._texts: dict[str, int] = {}
        self._held_text: list[tuple[int, str]] = []
        self._held_size = 0

    def state(self, kind: type[State]) -> State:
        """The process's one instance, for what only one family of calls keeps."""
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(State, self._states[kind])

    def entry_point(self, name: str) -> int:
        """The address in the process of a function that is stood in for, or 0."""
        number = number_of(name)
        return self.greeting.entries + number * ENTRY_SIZE if number else 0

    def stub(self, address: int) -> Stub:
        stub = self.stubs.get(address) or self.registry.stub(address)
        if stub is None:
            raise CudaError(Status.INVALID_DEVICE_FUNCTION if self.release == 12 else Status.INVALID_RESOURCE_HANDLE)
        return stub

    def function(self, stub: int) -> Function:
        return self.stub(stub).function

    def stream(self, handle: int) -> Stream:
        return self.context.stream(handle, self.program.thread)

    def submit(self, stream: int, work: Work) -> None:
        self.context.submit(self.stream(stream), work, self.program.thread)

    def captures(self, handle: int, operation: Operation) -> bool:
        """Whether the stream is being captured, in which case its graph now has a node for the operation."""
        stream = self.stream(handle)
        if stream.capture:
            stream.capture.add(stream, operation)
        return stream.capture is not None

    def origin(self) -> Origin:
        """Of the work in hand."""
        stream = self.context.serving
        return self.origins.current(None if stream.is_legacy else stream)

    def blocks(self) -> list[Block]:
        """The `warpcount.profile()` blocks that the work in hand belongs to."""
        return self.ledger.blocks_of(self.lineage) if self.ledger.blocks else []

    def doubt_blocks(self, blocks: list[Block]) -> None:
        """They have just been given a launch, which the host may have chosen by what it has seen."""
        for block in blocks:
            block.doubts |= dict.fromkeys(filter(None, [self.memory.host_doubt.steering]))

    def mark(self, stream: int | None = None) -> Clock:
        """The work so far of a stream, or of the whole device."""
        return self.context.order.mark(None if stream is None else self.stream(stream), self.program.thread)

    def synchronise(self, mark: Clock | None = None) -> None:
        """With no mark, it waits for the whole device."""
        self.finish_callbacks()
        self._print_held_text()
        self.context.synchronise(self.mark() if mark is None else mark, self.program.thread)

    def finish_callbacks(self) -> None:
        """What they touched is held against the work that is in flight now."""
        if self.program.is_calling_back:
            self.program.catch_up()
            self.guards.check()

    def call_back(self, function: int, *arguments: int) -> None:
        self.memory.host_doubt.may_look()
        self._print_held_text()
        self.memory.races.called_back()
        self.guards.update()
        self.program.call_back(function, *arguments)

    def now(self) -> float:
        """For events, in seconds."""
        clock = self.context.clock
        return clock.nanoseconds / 1e9 if clock else time.perf_counter() - self.preparing

    def note_clock(self) -> None:
        """Before a launch, or a graph's."""
        if self.mapping.watch.read_clock:
            self.mapping.watch.read_clock = False
            self.memory.host_doubt.read_clock()

    def report_progress(self, done: int, blocks: int, executed: int) -> None:
        if not self.program.is_answered:  # a launch that the program has left behind is counted all the same
            self.process.check_alive()
        self.ledger.progress.running = (done, blocks, executed)

    def hold_text(self, text: str, is_error: bool = False) -> None:
        """What a kernel prints appears when the program next waits for the device."""
        self._held_text.append((_STDERR if is_error else _STDOUT, text))
        self._held_size += len(text)
        if self._held_size > _MOST_HELD_TEXT:
            self._print_held_text()

    @property
    def holds_text(self) -> bool:
        return bool(self._held_text)

    def text(self, text: str) -> int:
        """Its address as a C string."""
        if text not in self._texts:
            self._texts[text] = self.mapping.keep(text.encode() + b"\0")
        return self._texts[text]

    def free(self, buffer: Buffer) -> None:
        if allocation := self.context.graphs.memory.allocations.get(buffer.address):
            self.context.graphs.memory.free(allocation)
            return
        if buffer.pool in self.context.pools:
            self.context.pools[buffer.pool].used -= buffer.size
        self.untouched.pop(buffer, None)
        self.mirrors.pop(buffer, None)
        self.memory.free(buffer)

    def reset(self) -> None:
        self.program.wait_for_callbacks()
        self._print_held_text()
        if self.checks:
            self.checks.report_leaks()
        self.context.reset(self.program.thread)
        if not self.context.fault:
            self.mirrors.clear()
            self.untouched.clear()
            self.registry.publish_managed_variables()

    def _print_held_text(self) -> None:
        for descriptor, text in self._held_text:
            self.program.wait_for_callbacks()
            self.program.print(descriptor, text)
        self._held_text.clear()
        self._held_size = 0
