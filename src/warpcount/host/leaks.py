"""The memory that a process allocates and never frees, with the lines that allocated it."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence

from warpcount.checking.wording import finding
from warpcount.code.sources import SourceTree
from warpcount.device.memory import Buffer, Memory
from warpcount.host.transport.process import Process
from warpcount.results.check import Finding, Participant
from warpcount.results.common import SourceLine
from warpcount.results.words import listed, plural
from warpcount.toolchain.processes import run_captured

_MEND = "Free it before the program ends."
_C_LIBRARY = ("./csu/", "./nptl/", "./misc/")
_PLACE = re.compile(r"^([^?\n].*):([1-9]\d*)\b", re.MULTILINE)

Frames = tuple[tuple[str, str], ...]
"""Each has an offset in an executable or library, and that one's path."""


class Leaks:
    def __init__(self, process: Process, memory: Memory, tree: SourceTree) -> None:
        self._process, self._memory, self._tree = process, memory, tree
        self.texts: dict[str, Sequence[str]] = {}
        """Of the files that its findings name."""
        self._live: dict[Buffer, Frames] = {}
        self._executable: int | None = None
        """Held open, since the file may be gone by the time that its lines are needed."""

    def allocated(self, buffer: Buffer) -> None:
        """Python's frameworks keep what they allocate in pools, which they leave for the process's end to free."""
        if len(self._live) > 2 * len(self._memory.buffers):
            self._live = dict(self._unfreed())
        frames = self._process.channel.load_return_addresses()
        if not frames:
            return
        if self._executable is None:
            self._executable = os.open(f"/proc/{self._process.pid}/exe", os.O_RDONLY)
        self._live[buffer] = frames

    def findings(self) -> list[Finding]:
        """One for each place that allocated. They are then forgotten."""
        by_frames = defaultdict(list)
        by_lines: dict[tuple[SourceLine, ...], list[Buffer]] = defaultdict(list)
        for buffer, frames in self._unfreed():
            by_frames[frames].append(buffer)
        for frames, buffers in by_frames.items():
            by_lines[self._lines(frames)] += buffers
        self._live.clear()
        if self._executable is not None:
            os.close(self._executable)
            self._executable = None
        found = [
            _leak([one.allocation.name for one in some], sum(one.size for one in some), lines)
            for lines, some in by_lines.items()
        ]
        heap = self._memory.address_space.heap
        return found + [
            _leak([f"{plural(len(heap), 'block')} from a kernel's malloc"], sum(one.size for one in heap), ())
        ] * bool(heap)

    def _unfreed(self) -> Iterator[tuple[Buffer, Frames]]:
        return ((one, frames) for one, frames in self._live.items() if self._memory.buffers.get(one.address) is one)

    def _lines(self, frames: Frames) -> tuple[SourceLine, ...]:
        """Innermost first. Only code that was built with -g has any."""
        tool, lines = shutil.which("addr2line"), []
        for path in dict.fromkeys(path for _, path in frames) if tool else ():
            file = path or f"/proc/{os.getpid()}/fd/{self._executable}"
            done = run_captured([str(tool), "-i", "-e", file, *(offset for offset, owner in frames if owner == path)])
            places = _PLACE.findall(done.stdout.decode(errors="replace"))
            lines += [SourceLine(name, int(number)) for name, number in places if not name.startswith(_C_LIBRARY)]
        sources = self._tree.sources([], [tuple(lines)])
        self.texts |= sources.texts
        return sources.renamed(tuple(lines))


def _leak(names: list[str], size: int, lines: tuple[SourceLine, ...]) -> Finding:
    message = f"The program never frees {listed(names, 4)}: {plural(size, 'byte')}{' in all' * (len(names) > 1)}."
    return finding("leak", "Leak", message, _MEND, Participant(action="allocates", actor="the host", source=lines))
