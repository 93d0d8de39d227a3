"""Spread independent jobs over forked processes. Threads would not help: the work holds the interpreter's lock."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import IO, NoReturn, TypeVar

import msgspec

from warpcount.errors import InputError

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_MOST_RUNS = 128
"""A run is some neighbouring jobs, which often have much in common. Its number is one byte in a pipe."""


def spread(
    work: Callable[[Job], Answer], jobs: Sequence[Job], kind: type[Answer], workers: int
) -> Iterator[tuple[int, Answer]]:
    """Each job's place and answer, in no order. Whoever is free takes the next run of jobs, this process too."""
    length = -(-len(jobs) // _MOST_RUNS)
    queue, filler = os.pipe()
    os.write(filler, bytes(range(-(-len(jobs) // length))))
    os.close(filler)

    def take_turns() -> Iterator[tuple[int, Answer]]:
        while run := os.read(queue, 1):
            yield from ((place, work(jobs[place])) for place in range(len(jobs))[run[0] * length :][:length])

    left = set(range(len(jobs)))
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, queue)
        children = [_fork(take_turns, stack) for _ in range(workers - 1)]
        for place, answer in chain(_until_error(take_turns()), *(_answers(child, kind) for child in children)):
            left.remove(place)
            yield place, answer
    # What failed is done again in order, so that the same error reaches the user each time.
    yield from ((place, work(jobs[place])) for place in sorted(left))


def _until_error(answers: Iterator[Answer]) -> Iterator[Answer]:
    with contextlib.suppress(InputError, OSError, MemoryError):
        yield from answers


def _fork(work: Callable[[], Iterator[object]], stack: contextlib.ExitStack) -> IO[bytes]:
    """Gives the pipe that the child's answers come from. The stack ends the child."""
    receiver, sender = os.pipe()
    child = os.fork()
    if not child:
        os.close(receiver)
        _serve(work, sender)
    stack.callback(_end, child)
    os.close(sender)
    return stack.enter_context(open(receiver, "rb"))


def _end(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored, it is gone already
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _serve(work: Callable[[], Iterator[object]], sender: int) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with open(sender, "wb") as pipe:
            pipe.write(msgspec.msgpack.encode(list(_until_error(work()))))
    finally:
        os._exit(0)


def _answers(pipe: IO[bytes], kind: type[Answer]) -> Iterator[tuple[int, Answer]]:
    with contextlib.suppress(msgspec.DecodeError):  # the child was killed
        yield from msgspec.msgpack.decode(pipe.read(), type=list[tuple[int, kind]])  # type: ignore[valid-type]
