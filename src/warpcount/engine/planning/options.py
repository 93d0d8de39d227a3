"""How to run a launch."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from warpcount.engine.planning.observers import Observer

DEFAULT_BUDGET = 2_000_000_000
DEFAULT_STACK = 1024


class Options(NamedTuple):
    observer: Observer | None = None
    threads: int | None = None
    budget: int | None = None
    """The warp instructions that one block may execute before it is called endless."""
    gpu: str | None = None
    progress: Callable[[int, int, int], None] | None = None
    """Called now and then with the blocks done, all blocks, and the instructions executed."""
    stack: int = DEFAULT_STACK
    """Bytes that each thread gets for recursion, on top of its kernel's frame."""
    execute: bool = True
    """If not, only what decides the counts is run."""
    keeps_memory: bool = True
    """If not, what the launch writes goes to copies, and no doubt is passed on."""
    stands_alone: bool = False
    """It is no launch of a program: it shares its result with no other, and its data may be only a placeholder."""
    forgives_stray_reads: bool = False
    """A read just outside a buffer goes on, with doubt, instead of faulting."""
    sample: int | None = None
    logs_bytes: bool = False
    """Its footprint names the very bytes that it touched, and not only their allocations."""
    host_grace: float = 0
    """The seconds before a wait is called endless, if the host can write to memory while the launch runs."""
    inspect: Callable[..., Any] | None = None
    """It runs the launch in the engine's place, to look for bugs. It gets the kernel and `launch`'s arguments."""
    turn: int | None = None
    """The instructions that a block runs before another gets a turn, if blocks are known to wait for each other."""

    @property
    def thread_count(self) -> int:
        return self.threads or len(os.sched_getaffinity(0))
