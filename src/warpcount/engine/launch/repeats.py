"""Brief launches that come again and again, kept ready to run.

A repeat is executed like any launch, and may have other numbers among its arguments. Only the work around it is saved,
and only if an earlier launch with the same buffers took the same course and left all doubt as it found it, and nothing
has changed that since. If not, it is undone and goes the long way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from warpcount.certainty.ranges import ByteTaints
from warpcount.engine.execute.regions import allocations_at
from warpcount.engine.execute.reruns import Banks, Rerun, Rerunner, constants_lie_in
from warpcount.engine.execute.runner import Runner, Setting, Shape
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import AddressSpace, Allocation, Array
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.launch.variant import Variant
from warpcount.engine.planning.options import Options
from warpcount.isa.syntax import Constant
from warpcount.native.layout.reruns import MAX_RERUN_REGIONS

_MOST_BYTES = 4 << 20
"""Of courses and results, for one kernel."""
_MOST_RERUNNERS = 16
_MOST_ARGUMENTS = 4096

Pointers = tuple[tuple[Constant, Array], ...]


def state_of(memory: AddressSpace) -> tuple[int, int]:
    """It stays the same while no allocation and no doubt changes."""
    return memory.revision, ByteTaints.changes


class Setup(NamedTuple):
    """What a launch's runner was given."""

    variant: Variant
    shape: Shape
    setting: Setting
    banks: Banks
    named: list[Array]


class Precedent(NamedTuple):
    """What a launch that went the long way came to."""

    outcome: Outcome
    tainted: Mapping[int, int]
    course: bytes
    used: list[Allocation]


@dataclass
class _Case:
    """The launches whose arguments point to the same arrays."""

    setup: Setup
    used: set[Allocation] = field(default_factory=set)
    precedents: dict[bytes, Precedent] = field(default_factory=dict)
    reruns: dict[int, Rerun[Precedent]] = field(default_factory=dict)
    """By the instructions that are checked for races."""


class GridRepeats:
    """Those of one kernel that differ only in their arguments."""

    def __init__(self, kernel: "Repeats", launch: Launch, variant: Variant) -> None:
        self._kernel, self._launch, self._banks = kernel, launch, variant.plan.banks
        self._memory = variant.module.memory
        self._revision, self._changes = state_of(self._memory)
        self._cases: dict[Pointers, _Case] = {}
        self._rerunners: dict[Variant, Rerunner] = {}
        self._unchecked: dict[bytes, Rerun[Precedent]] = {}
        """By arguments that are known not to race."""

    def run(self, parameters: bytes) -> Outcome | None:
        """With None, memory is as it was."""
        if self._revision != self._memory.revision or self._changes != ByteTaints.changes:
            return None
        rerun = self._unchecked.get(parameters)
        precedent = rerun.run(parameters) if rerun else self._run_unfamiliar(parameters)
        return precedent and precedent.outcome

    def keep(self, launch: Launch, setup: Setup, precedent: Precedent) -> None:
        case = self._cases.setdefault(tuple(self._banks.pointers(launch)), _Case(setup))
        if case.setup.variant is not setup.variant or len({*case.used, *precedent.used}) >= MAX_RERUN_REGIONS:
            return
        case.precedents[precedent.course] = precedent
        if not case.used.issuperset(precedent.used):
            case.used.update(precedent.used)
            case.reruns.clear()
            self._unchecked.clear()

    def release(self) -> None:
        self._revision = -1
        for variant, rerunner in self._rerunners.items():
            idle = variant.idle_runners(variant.program, rerunner.runner.shape)
            idle[:] = idle or [rerunner.runner]

    def _run_unfamiliar(self, parameters: bytes) -> Precedent | None:
        launch = self._launch._replace(parameters=parameters)
        case = self._cases.get(tuple(self._banks.pointers(launch)))
        if case is None:
            return None
        checks = case.setup.variant.race_checks
        checked = checks.allowance(launch)
        rerun = case.reruns.get(checked) or self._make_rerun(case, checked)
        precedent = rerun.run(parameters) if rerun else None
        if precedent and checked:
            executed = self._rerunners[case.setup.variant].runner.work.executed
            checks.record(launch, min(checked, executed), precedent.tainted)
        elif rerun and not checked and len(self._unchecked) < _MOST_ARGUMENTS:
            self._unchecked[parameters] = rerun
        return precedent

    def _make_rerun(self, case: _Case, checked: int) -> Rerun[Precedent] | None:
        variant, shape, setting, banks, named = case.setup
        if variant not in self._rerunners:
            if self._kernel.rerunners == _MOST_RERUNNERS or not constants_lie_in(variant.program, banks):
                return None
            self._kernel.rerunners += 1
            idle, base = variant.idle_runners(variant.program, shape), self._banks.parameter_base
            runner = idle.pop() if idle else Runner(variant.program, shape)
            place = slice(base, base + len(self._launch.parameters))
            self._rerunners[variant] = Rerunner(runner, setting, banks, place, variant.course_reader)
        watched = case.used.intersection(allocations_at(variant.watched(bool(checked)), named, self._memory))
        case.reruns[checked] = Rerun(self._rerunners[variant], case.used, watched, checked, case.precedents)
        return case.reruns[checked]


class Repeats:
    """One kernel's."""

    def __init__(self, memory: AddressSpace) -> None:
        self._memory, self._state = memory, state_of(memory)
        self._grids: dict[object, GridRepeats] = {}
        self._size = self.rerunners = 0

    def like(self, launch: Launch, options: Options) -> GridRepeats | None:
        if self._grids and (self._state != state_of(self._memory) or self._memory.textures.addresses):
            self._forget()
        return self._grids.get(_all_but_arguments(launch, options)) if self._grids else None

    def keep(self, launch: Launch, options: Options, setup: Setup, precedent: Precedent) -> None:
        size = setup.setting.ops.nbytes + len(precedent.course)
        if self._state != state_of(self._memory) or self._size + size > _MOST_BYTES:
            self._forget()
        key = _all_but_arguments(launch, options)
        if key not in self._grids:
            self._grids[key] = GridRepeats(self, launch, setup.variant)
        self._grids[key].keep(launch, setup, precedent)
        self._size += size

    def _forget(self) -> None:
        for grid in self._grids.values():
            grid.release()
        self._grids.clear()
        self._state, self._size, self.rerunners = state_of(self._memory), 0, 0


def _all_but_arguments(launch: Launch, options: Options) -> object:
    return launch[:3], len(launch.parameters), launch[4:], options
