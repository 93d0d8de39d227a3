"""The lines of a process's host code that made a CUDA call. Only code that was built with -g has any."""

import contextlib
import os
import re
import shutil
from collections.abc import Sequence

from warpcount.code.sources import SourceTree
from warpcount.host.transport.process import Process
from warpcount.results.common import SourceLine
from warpcount.toolchain.processes import run_captured

_C_LIBRARY = ("./csu/", "./nptl/", "./misc/")
_PLACE = re.compile(r"^([^?\n].*):([1-9]\d*)\b", re.MULTILINE)

Frames = tuple[tuple[str, str], ...]
"""Each has an offset in an executable or library, and that one's path."""


class Callers:
    def __init__(self, process: Process, tree: SourceTree) -> None:
        self._process, self._tree = process, tree
        self.texts: dict[str, Sequence[str]] = {}
        """Of the files that its lines name."""
        self._known: dict[Frames, tuple[SourceLine, ...]] = {}
        self._executable: int | None = None
        """Held open, since the file may be gone by the time that its lines are needed."""

    def frames(self) -> Frames:
        """Of the call in hand. A process that runs Python has none."""
        frames = self._process.channel.load_return_addresses()
        if frames and self._executable is None:
            with contextlib.suppress(OSError):
                self._executable = os.open(f"/proc/{self._process.pid}/exe", os.O_RDONLY)
        return frames

    def lines(self, frames: Frames) -> tuple[SourceLine, ...]:
        """Innermost first."""
        if frames not in self._known:
            found = tuple(line for path in dict.fromkeys(path for _, path in frames) for line in self._in(path, frames))
            sources = self._tree.sources([], [found])
            self.texts |= sources.texts
            self._known[frames] = sources.renamed(found)
        return self._known[frames]

    def close(self) -> None:
        if self._executable is not None:
            os.close(self._executable)
            self._executable = None

    def _in(self, path: str, frames: Frames) -> list[SourceLine]:
        if not (tool := shutil.which("addr2line")):
            return []
        file = path or f"/proc/{os.getpid()}/fd/{self._executable}"
        done = run_captured([tool, "-i", "-e", file, *(offset for offset, owner in frames if owner == path)])
        places = _PLACE.findall(done.stdout.decode(errors="replace"))
        # A launch passes through the kernel's name, and then through stubs that nvcc has written.
        start = max((at + 2 for at, (name, _) in enumerate(places) if name.endswith(".stub.c")), default=0)
        return [SourceLine(name, int(number)) for name, number in places[start:] if not name.startswith(_C_LIBRARY)]
