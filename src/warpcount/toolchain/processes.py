"""Scratch folders and child processes, none of which outlives an interruption."""

import contextlib
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpcount.interruptions import uninterrupted, unwinding
from warpcount.patterns import regex

if TYPE_CHECKING:
    from subprocess import CompletedProcess, Popen

_PLAIN_PATH = regex(r"[\w/.+-]+", re.ASCII)
_SWITCH_SECONDS = 0.0002
"""A job needs the interpreter's lock dozens of times, and by default waits 5 ms each time while the caller is busy."""
_thread = threading.local()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """nvcc passes paths through a shell, so a TMPDIR whose name a shell might change gives way to /tmp."""
    import tempfile

    parent = os.path.realpath(tempfile.gettempdir())
    with unwinding(), contextlib.ExitStack() as stack:
        with uninterrupted():
            folder = tempfile.mkdtemp(prefix="warpcount-", dir=parent if _PLAIN_PATH.fullmatch(parent) else "/tmp")
            stack.callback(_remove, folder)
        yield Path(folder)


def run_captured(
    command: Sequence[str | Path], cwd: Path | None = None, environment: Mapping[str, str] | None = None
) -> "CompletedProcess[bytes]":
    """The program gets a process group and a TMPDIR of its own: nvcc starts others, and they keep files there."""
    from subprocess import DEVNULL, PIPE, CompletedProcess, Popen

    with scratch_folder() as scratch, contextlib.ExitStack() as stack:
        variables = {**(os.environ if environment is None else environment), "TMPDIR": str(scratch)}
        with uninterrupted():
            child = Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, cwd=cwd, env=variables, process_group=0)
            stack.enter_context(child)
            stack.callback(_end, child)
            if crew := getattr(_thread, "crew", None):
                stack.enter_context(crew.minding(child))
        stdout, stderr = child.communicate()
    return CompletedProcess(command, child.returncode, stdout, stderr)


@contextlib.contextmanager
def working_ahead(jobs: Sequence[Callable[[], object]]) -> Iterator[Callable[[int], None]]:
    """Does jobs that mostly wait for programs, one on each core. It gives a function that waits for the first so many.

    One that fails is dropped: the caller meets its error again, in its turn, when it needs the answer.
    """
    crew, cores = _Crew(jobs), len(os.sched_getaffinity(0))
    threads = [threading.Thread(target=crew.work) for _ in range(min(cores, len(jobs)))]
    interval = sys.getswitchinterval()
    with unwinding():
        try:
            sys.setswitchinterval(min(interval, _SWITCH_SECONDS))
            with uninterrupted(), contextlib.suppress(RuntimeError):  # at the system's limit, fewer threads do them
                for thread in threads:
                    thread.start()
            if not any(thread.ident for thread in threads):
                crew.work()
            yield crew.wait_for
        finally:
            with uninterrupted():
                sys.setswitchinterval(interval)
                crew.dismiss()
                for thread in threads:
                    if thread.ident:
                        thread.join()


class _Crew:
    """Only the main thread hears of a signal, so it must be able to end the programs of the others."""

    def __init__(self, jobs: Sequence[Callable[[], object]]) -> None:
        self._done = [threading.Event() for _ in jobs]
        self._jobs = zip(jobs, self._done, strict=True)
        self._children: set[Popen[bytes]] = set()
        self._is_dismissed = False

    def work(self) -> None:
        _thread.crew = self
        try:
            while not self._is_dismissed and (turn := next(self._jobs, None)):
                job, done = turn
                with contextlib.suppress(Exception):
                    job()
                done.set()
        finally:
            _thread.crew = None

    def wait_for(self, count: int) -> None:
        for done in self._done[:count]:
            while not done.wait(timeout=0.1):  # a signal that another thread takes wakes nobody
                pass

    @contextlib.contextmanager
    def minding(self, child: "Popen[bytes]") -> Iterator[None]:
        self._children.add(child)
        try:
            if self._is_dismissed:
                _kill(child)
            yield
        finally:
            self._children.discard(child)

    def dismiss(self) -> None:
        self._is_dismissed = True
        for child in self._children.copy():
            _kill(child)


def _kill(child: "Popen[bytes]") -> None:
    if child.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def _remove(folder: str) -> None:
    with uninterrupted():
        shutil.rmtree(folder, ignore_errors=True)


def _end(child: "Popen[bytes]") -> None:
    from subprocess import TimeoutExpired

    if child.returncode is None:
        with uninterrupted(), contextlib.suppress(TimeoutExpired):
            _kill(child)
            child.communicate(timeout=1)  # the pipes close when the last of the group has gone
