"""Runs brief launches with no Python between their arguments and their course, which native/runtime/reruns.c gives."""

import ctypes
import math
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.execute.dispatch import SLICE
from warpcount.engine.execute.runner import Runner, Setting
from warpcount.engine.inputs.memory import Allocation, region_of
from warpcount.engine.link.program import Program
from warpcount.ir.spaces import Space
from warpcount.native import library
from warpcount.native.layout import reruns as native
from warpcount.native.layout.code import COUNTERS
from warpcount.native.layout.memory import Region

Known = TypeVar("Known")
Banks = Mapping[int, NDArray[np.uint8]]

_OTHER_WORDS = 4096
"""Of a course: for findings, regions and the runs that were written."""


@cache
def _native(symbol: str, *arguments: Any) -> Callable[..., int]:
    """They are over too soon to be worth releasing the GIL."""
    return ctypes.PYFUNCTYPE(ctypes.c_uint64, *arguments)(library.address_of(symbol))


def constants_lie_in(program: Program, banks: Banks) -> bool:
    return all(at.min() >= 0 and at.max() + 4 <= banks[bank].size for bank, (_, at) in program.constants.items())


class CourseReader:
    def __init__(self, program: Program) -> None:
        words = np.empty(2 * (COUNTERS * len(program.ops) + len(program.counters)) + _OTHER_WORDS, np.uint64)
        self.record, self.bytes = native.Course(words.ctypes.data, len(words)), words.data.cast("B")

    def read(self, runner: Runner, with_runs: bool) -> bytes:
        """Before its logs are freed. It is empty if the launch cannot be described."""
        describe = _native("describe_course", *[ctypes.c_uint64] * 3)
        return bytes(self.bytes[: describe(ctypes.addressof(runner.worker), ctypes.addressof(self.record), with_runs)])


class Rerunner:
    """A runner that is kept ready for one grid."""

    def __init__(self, runner: Runner, setting: Setting, banks: Banks, parameters: slice, reader: CourseReader) -> None:
        self.runner, self.reader = runner, reader
        self._banks = {**banks, 0: banks[0].copy()}
        bank0 = self._banks[0].ctypes.data
        runner.prepare(setting._replace(keeps_undo=True), 0)
        runner.assign((0, 0, 0), setting.clusters, 0, math.prod(setting.clusters))
        runner.work.allowance, runner.ops["handler"] = SLICE, runner.program.ops["handler"]
        self._table = (Region * native.MAX_RERUN_REGIONS)()
        runner.worker.memory.regions = ctypes.addressof(self._table)
        if setting.banks:
            runner.worker.memory.banks[0].host = bank0
        self._constants = np.concatenate([np.zeros((0, 2), np.intp), *map(self._slots, runner.program.constants)])
        self.record = native.Rerunner(
            ctypes.addressof(runner.worker),
            runner.work,
            runner.tracking,
            self._constants.ctypes.data,
            len(self._constants),
            bank0 + parameters.start,
            parameters.stop - parameters.start,
            reader.record,
        )

    def _slots(self, bank: int) -> NDArray[np.intp]:
        words, offsets = self.runner.program.constants[bank]
        return np.stack([self.runner.ops.ctypes.data + 4 * words, self._banks[bank].ctypes.data + offsets], axis=1)


class Rerun(Generic[Known]):
    """Launches that may touch only some allocations. `courses` has what each course is known to lead to."""

    def __init__(
        self,
        rerunner: Rerunner,
        allocations: Collection[Allocation],
        watched: Collection[Allocation],
        checked_instructions: int,
        courses: Mapping[bytes, Known],
    ) -> None:
        self._rerunner, self._runner, self._courses = rerunner, rerunner.runner, courses
        ordered = sorted(allocations, key=lambda allocation: allocation.address)
        self._regions = np.frombuffer(bytearray(Region()) + b"".join(map(region_of, ordered)), np.dtype(Region))
        rows = [row for row, allocation in enumerate(ordered, 1) if allocation in watched]
        self._regions["cell_shift"][rows] = self._runner.program.plan.cell_shifts[Space.GLOBAL]
        self._record = native.Rerun(
            ctypes.addressof(rerunner.record),
            self._regions.ctypes.data,
            len(self._regions),
            sum(1 << row for row in rows),
            checked_instructions,
        )
        self._address, self._course = ctypes.addressof(self._record), rerunner.reader.bytes
        self._begin = _native("begin_rerun", ctypes.c_uint64, ctypes.c_char_p)
        self._end = _native("end_rerun", ctypes.c_uint64, ctypes.c_uint64)

    def run(self, parameters: bytes) -> Known | None:
        """With None it took a new course, and has been undone."""
        known = None
        try:
            if size := self._begin(self._address, parameters):
                known = self._courses.get(self._course[:size].tobytes())
                known = known or self._courses.get(self._rerunner.reader.read(self._runner, with_runs=True))
        finally:
            is_whole = self._end(self._address, known is None)
        if not is_whole:
            raise MemoryError
        self._runner.warm_up(self._runner.work.executed)
        return known
