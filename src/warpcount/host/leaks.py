"""The memory that a process allocates and never frees."""

from collections import defaultdict
from collections.abc import Iterator

from warpcount.checking.wording import finding
from warpcount.device.memory import Buffer, Memory
from warpcount.host.callers import Callers, Frames
from warpcount.results.check import Finding, Participant
from warpcount.results.common import SourceLine, users_line
from warpcount.results.words import listed, plural


class Leaks:
    def __init__(self, memory: Memory, callers: Callers) -> None:
        self._memory, self._callers = memory, callers
        self._live: dict[Buffer, Frames] = {}

    def allocated(self, buffer: Buffer) -> None:
        """Python's frameworks keep what they allocate in pools, which they leave for the process's end to free."""
        if len(self._live) > 2 * len(self._memory.buffers):
            self._live = dict(self._unfreed())
        if frames := self._callers.frames():
            self._live[buffer] = frames

    def findings(self) -> Iterator[Finding]:
        """One for each line that allocated."""
        by_line = defaultdict(list)
        for buffer, frames in self._unfreed():
            by_line[users_line(self._callers.lines(frames))].append(buffer)
        for some in by_line.values():
            lines = self._callers.lines(self._live[some[0]])
            yield _leak([one.allocation.name for one in some], sum(one.size for one in some), lines)
        if heap := self._memory.address_space.heap:
            yield _leak([f"{plural(len(heap), 'block')} from a kernel's malloc"], sum(one.size for one in heap), ())

    def _unfreed(self) -> Iterator[tuple[Buffer, Frames]]:
        return ((one, frames) for one, frames in self._live.items() if self._memory.buffers.get(one.address) is one)


def _leak(names: list[str], size: int, lines: tuple[SourceLine, ...]) -> Finding:
    message = f"The program never frees {listed(names, 4)}: {plural(size, 'byte')}{' in all' * (len(names) > 1)}."
    host = Participant(action="allocates", actor="the host", source=lines)
    return finding("leak", "Leak", message, "Free it before the program ends.", host)
