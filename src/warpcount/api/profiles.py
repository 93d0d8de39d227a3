"""`with warpcount.profile() as p:`, for a program that runs under `warpcount run`. It imports no engine."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Self

from warpcount.errors import InputError
from warpcount.results.blocks import BlockStep, decode_block
from warpcount.results.documents import encode_result
from warpcount.results.launch import Certainty, LaunchResult, total_of
from warpcount.results.program import KernelSummary, LibraryCall, ProgramResult


@functools.cache
def _line_to_run() -> Callable[[int, int, object], int] | None:
    """The stand-in's function, under `warpcount run`."""
    ask = getattr(ctypes.CDLL(None), "warpcount_block", None)
    if ask:
        ask.argtypes, ask.restype = [ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p], ctypes.c_uint64
    return ask


def report_launch(result: LaunchResult) -> LaunchResult:
    """Under `warpcount run`, a launch that Python's API counted is one of the program's."""
    if ask := _line_to_run():
        encoded = encode_result(result)
        ask(BlockStep.ADD_LAUNCH, len(encoded), encoded)
    return result


def profile() -> "Profile":
    """Gathers the launches that this process and its children make inside a `with` block."""
    return Profile()


class Profile:
    """Inside its block it has the launches so far, and after it all of them."""

    def __init__(self) -> None:
        ask = _line_to_run()
        if ask is None:
            raise InputError(
                "warpcount.profile() works only under `warpcount run`. Start this program with it, as in "
                "`warpcount run python script.py`, `warpcount run pytest` or `warpcount run jupyter lab`."
            )
        self._ask = ask
        self._open_block = 0
        self._result: ProgramResult | None = None

    def __enter__(self) -> Self:
        if self._open_block:
            raise InputError("This profile's block is open already. Call warpcount.profile() again for an inner one.")
        self._open_block, self._result = self._ask(BlockStep.OPEN, 0, None), None
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._result = self._read()
        finally:
            self._ask(BlockStep.CLOSE, self._open_block, None)
            self._open_block = 0

    @property
    def result(self) -> ProgramResult:
        """As `run` would report a program that was only this block."""
        result = self._read() if self._open_block else self._result
        if result is None:
            raise InputError("This profile has had no block in this process. Use `with warpcount.profile() as p:`.")
        return result

    @property
    def launches(self) -> tuple[LaunchResult, ...]:
        return self.result.launches

    @property
    def kernels(self) -> tuple[KernelSummary, ...]:
        return self.result.kernels

    @property
    def metrics(self) -> dict[str, int | None]:
        return self.result.metrics

    @property
    def total(self) -> int:
        """The warp instructions executed. Those of `library_calls` are not among them."""
        return sum(map(total_of, self.launches))

    @property
    def certainty(self) -> Certainty:
        return self.result.certainty

    @property
    def library_calls(self) -> tuple[LibraryCall, ...]:
        return self.result.library_calls

    def __repr__(self) -> str:
        return repr(self._result).replace("ProgramResult", "Profile", 1) if self._result else "<Profile>"

    def __str__(self) -> str:
        return str(self.result)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.result.save(path)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()

    def _read(self) -> ProgramResult | None:
        """None in a child that was forked inside the block."""
        if not (size := self._ask(BlockStep.MEASURE, self._open_block, None)):
            return None
        buffer = ctypes.create_string_buffer(size)
        self._ask(BlockStep.FETCH, self._open_block, buffer)
        try:
            return decode_block(buffer.raw)
        except ValueError as error:
            raise InputError(
                "This program imports another release of warpcount than the one that runs it. Install the same in both."
            ) from error
