"""Where a call comes from: its process, its test, the NVTX ranges that are open, and the user's line of Python.

The stand-in describes the calling thread whenever that has changed (native/standin/origin.c).
"""

import linecache
import os
from collections.abc import Callable, Hashable
from typing import NamedTuple

from warpcount.host.ctest import CTests
from warpcount.native.layout.origins import OriginPart
from warpcount.patterns import regex
from warpcount.results.paths import shown_path
from warpcount.results.program import PythonLine
from warpcount.results.words import shorten

_FIELDS = 4
"""Of each part: its kind, a number and two names, each of which ends in a zero byte."""
_LONGEST_TEXT = 200
_PYTEST_PHASE = regex(r" \((?:setup|call|teardown)\)$")


class OpenRange(NamedTuple):
    serial: int
    """Unique in its process."""
    thread: int | None
    """None for a start/end range, which belongs to the whole process."""
    domain: str
    name: str


class Origin(NamedTuple):
    process: int = 0
    stream: int = 0
    ranges: tuple[OpenRange, ...] = ()
    """The outermost first."""
    line: int | None = None
    """An index in the run's `Lines`."""
    test: str = ""


class Lines:
    """The lines of Python that a run has seen."""

    def __init__(self) -> None:
        self.found: list[PythonLine] = []
        self._indices: dict[tuple[str, int, str], int] = {}

    def index(self, file: str, line: int, function: str) -> int:
        key = (file, line, function)
        if key not in self._indices:
            self._indices[key] = len(self.found)
            is_source = file.endswith(".py") and os.path.isabs(file) and os.path.isfile(file)
            text = linecache.getline(file, line).strip() if is_source else ""
            self.found.append(PythonLine(shown_path(file, os.getcwd()), line, function, shorten(text, _LONGEST_TEXT)))
        return self._indices[key]


class Tests:
    """Names the tests of a run."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._ctests, self._note = CTests(), note
        self._of_ctest: dict[tuple[str, int], str] = {}
        # warpcount may itself have been started by a test.
        self._inherited = os.environ.get("WARPCOUNT_CTEST", ""), os.environ.get("PYTEST_CURRENT_TEST", "")

    def name(self, pid: int, ctest_mark: str, pytest_test: str) -> str:
        names = []
        if ctest_mark not in ("", self._inherited[0]):
            names.append(self._ctest_name(ctest_mark, pid))
        if pytest_test and not self._inherited[1].startswith(pytest_test):  # a long one is cut short
            names.append(_PYTEST_PHASE.sub("", pytest_test))
        return ": ".join(filter(None, names))

    def _ctest_name(self, mark: str, pid: int) -> str:
        if (mark, pid) not in self._of_ctest:
            self._of_ctest[mark, pid] = self._ctests.name(mark, pid)
            if not self._of_ctest[mark, pid]:
                self._note("ctest started a command that it does not list as a test. Set WARPCOUNT_TEST to name it.")
        return self._of_ctest[mark, pid]


class _Described(NamedTuple):
    ranges: list[OpenRange]
    line: int | None
    is_worker: bool
    test: str


class Origins:
    """Those of one process. Most calls launch nothing, so a description is read only when it is asked for."""

    def __init__(self, process: int, pid: int, lines: Lines, tests: Tests, note: Callable[[str], None]) -> None:
        self.process, self._pid, self._lines, self._tests, self._note = process, pid, lines, tests, note
        self._latest = self._latest_in_python = (0, b"")
        self._known: tuple[Hashable, Origin] | None = None
        self._streams: dict[Hashable, int] = {}
        self._threads: dict[int, int] = {}

    def hear(self, thread: int, description: bytes, is_in_python: bool) -> None:
        self._latest, self._known = (thread, description), None
        if is_in_python:
            self._latest_in_python = self._latest

    def current(self, stream: Hashable) -> Origin:
        """Of the call in hand. `stream` is None for the legacy default stream."""
        if self._known is None or self._known[0] is not stream:
            ranges, line, is_worker, test = self._read(*self._latest)
            if is_worker:
                # As autograd's thread does, it works for a Python thread, which waits in the line that asked for it.
                held, waiting_in, *_ = self._read(*self._latest_in_python)
                ranges = [*(one for one in held if one.thread is not None), *ranges]
                line = waiting_in if line is None else line
            number = 0 if stream is None else self._streams.setdefault(stream, len(self._streams) + 1)
            self._known = stream, Origin(self.process, number, tuple(ranges), line, test)
        return self._known[1]

    def _read(self, thread: int, description: bytes) -> _Described:
        ranges, line, is_worker, test = [], None, False, ""
        fields = iter(description.decode(errors="replace").split("\0"))
        for kind, number, first, second in zip(*[fields] * _FIELDS, strict=False):
            match OriginPart(int(kind)):
                case OriginPart.PUSHED_RANGE:
                    owner = self._threads.setdefault(thread, len(self._threads))
                    ranges.append(OpenRange(int(number), owner, first, second))
                case OriginPart.STARTED_RANGE:
                    ranges.append(OpenRange(int(number), None, first, second))
                case OriginPart.LINE:
                    line = self._lines.index(first, int(number), second)
                case OriginPart.NAMED_TEST:
                    test = first
                case OriginPart.RUNNERS_TEST:
                    test = self._tests.name(self._pid, first, second)
                case OriginPart.WORKER:
                    is_worker = True
                case OriginPart.UNKNOWN_PYTHON:
                    self._note(f"Launches have no Python lines, since warpcount cannot read this Python's ({first}).")
                case OriginPart.OVERFLOW:
                    self._note("Too many NVTX ranges were open at once, so the newest are left out. Close each range.")
        return _Described(ranges, line, is_worker, test)
