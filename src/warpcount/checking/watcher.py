"""The observer that has native/checks watch one kernel's launches."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from warpcount.checking.rules import Rules, duty_of, is_shuffle
from warpcount.code.model import KernelCode
from warpcount.dataflow.dependence import Dependences
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import Array
from warpcount.engine.planning.observers import Interest, Observer
from warpcount.engine.planning.plan import Plan
from warpcount.ir.spaces import Space
from warpcount.isa.decoder import RegisterName
from warpcount.native import library
from warpcount.native.layout.checks import MAX_HAZARDS, CheckedArray, Checker, Hazard

_GRID_BARRIER = 4
"""Its offset in a cooperative launch's workspace."""
_STACK_POINTER = "R1"


class Watcher(Observer):
    symbol = "observe_for_checks"
    checks_accesses = True

    def __init__(self, dependences: Dependences) -> None:
        self._dependences, code = dependences, dependences.code
        self._hazards = (Hazard * MAX_HAZARDS)()
        self.checker = Checker(hazards=ctypes.addressof(self._hazards), frame=_frame_of(code))
        self.checker.tracks_local = not code.uses_device_runtime  # whose calls write there unseen
        self.checker.digests_local = any("vprintf" in operand for one in code.instructions for operand in one.operands)
        self.arrays = (CheckedArray * 0)()
        """Of the last launch."""
        self._rows: Mapping[RegisterName, int] = {}
        self._rules: dict[Plan, Rules] = {}

    @property
    def context(self) -> int:
        return ctypes.addressof(self.checker)

    def interest(self, step: int) -> Interest:
        instructions, site = self._dependences.code.instructions, self._dependences.sites[step]
        is_first_step = not step or self._dependences.sites[step - 1] != site
        is_wanted = duty_of(instructions[site]) or is_shuffle(instructions[site - 1])
        return Interest.INSTRUCTION if is_first_step and is_wanted else Interest.NONE

    def begin(self, rows: Mapping[RegisterName, int]) -> None:
        """Every instruction runs, so all of a kernel's programs have the same rows."""
        self._rows = rows

    def rules(self, plan: Plan) -> Rules:
        if plan not in self._rules:
            self._rules[plan] = Rules(plan, self._rows)
        return self._rules[plan]

    @contextmanager
    def watching(self, plan: Plan, launch: Launch, arrays: Sequence[Array], keeps_originals: bool) -> Iterator[None]:
        checker, rules = self.checker, self.rules(plan)
        checker.rules, checker.access_sites = ctypes.addressof(rules.table), ctypes.addressof(rules.access_sites)
        checker.global_shift, checker.shared_shift = plan.cell_shifts[Space.GLOBAL], plan.cell_shifts[Space.SHARED]
        checker.has_async_copies, checker.keeps_originals = rules.has_async_copies, keeps_originals
        checker.grid_barrier, checker.poison = launch.workspace + _GRID_BARRIER, 0
        ends = [array.allocation.address + array.part.bounds[1] if array.part.packed else 0 for array in arrays]
        self.arrays = (CheckedArray * len(ends))(*map(CheckedArray, ends))
        checker.arrays, checker.has_equal_writes = ctypes.addressof(self.arrays), False
        try:
            yield
        finally:
            self._call("end_checks")

    def hazards(self) -> list[Hazard]:
        """Of each kind, those between the farthest threads first."""
        found = map(Hazard.from_buffer_copy, self._hazards[: self.checker.hazard_count])
        return sorted(found, key=lambda hazard: (hazard.kind, -hazard.distance))

    def restart(self) -> None:
        """Before the launch runs again."""
        self._call("restart_checks")

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Meanwhile global memory holds what it did before the launch."""
        self.checker.keeps_originals = False
        self._call("swap_originals")
        try:
            yield
        finally:
            self._call("swap_originals")

    def _call(self, function: str) -> None:
        library.runtime()[function](ctypes.c_void_p(self.context))


def _frame_of(code: KernelCode) -> int:
    """Its size, if the stack pointer moves just once."""
    moves = sum(one.operands[:1] == (_STACK_POINTER,) for one in code.instructions)
    calls = any(one.opcode == "CALL" for one in code.instructions)
    return code.local or 0 if moves <= 2 and not calls else 0
