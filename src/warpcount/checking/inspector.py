"""Runs one context's launches with a watcher, and logs what that finds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from warpcount.certainty.footprints import Reach
from warpcount.checking.intervals import is_syncthreads, lies_beyond
from warpcount.checking.log import FindingLog, in_kernel
from warpcount.checking.relevance import those_that_matter
from warpcount.checking.repeats import CheckedLaunches
from warpcount.checking.watcher import Watcher
from warpcount.checking.wording import Wording, of_fault
from warpcount.engine.execute.syscalls import DeviceRuntime
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import AddressSpace
from warpcount.engine.launch.kernel import LoadedKernel
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.planning.options import Options
from warpcount.engine.planning.plan import Plan
from warpcount.errors import KernelFault
from warpcount.ir.spaces import Space
from warpcount.native.layout.checks import Hazard, HazardKind
from warpcount.results.check import Finding
from warpcount.results.launch import TOTAL

_MAY_BE_HARMLESS = (HazardKind.UNWRITTEN_READ, HazardKind.ABSENT_LANE)
_SPARE_BUDGET = 1_000_000
"""Warp instructions, beyond twice those of the launch, before a poisoned run counts as endless."""

_Repeater = Callable[[bytes], Outcome | None]


@dataclass
class _Kernel:
    watcher: Watcher
    checked: CheckedLaunches
    judged: set[Hashable] = field(default_factory=set)
    """How often each instruction read undefined values, in the launches that were run again for that."""


class Inspector:
    def __init__(self, memory: AddressSpace, log: FindingLog, located: Callable[[Finding], Finding]) -> None:
        """`located` adds where in a program the work in hand is."""
        self._memory, self._log, self._located = memory, log, located
        self._kernels: WeakKeyDictionary[LoadedKernel, _Kernel] = WeakKeyDictionary()
        self.plans: dict[Reach | None, tuple[Watcher, Plan]] = {}
        """Of the launches whose footprints have that reach."""

    def launch(self, kernel: LoadedKernel, launch: Launch, options: Options, runtime: DeviceRuntime | None) -> Outcome:
        """As `Options.inspect`."""
        if kernel not in self._kernels:
            watcher = Watcher(kernel.dependences)
            plan = kernel.plan(launch, options._replace(observer=watcher))
            self._kernels[kernel] = _Kernel(watcher, CheckedLaunches(self._memory, plan))
        known = self._kernels[kernel]
        self._log.launches += 1
        watched = options._replace(observer=known.watcher, threads=1, forgives_stray_reads=True)
        if known.checked.has(launch, launch.parameters):
            outcome = kernel.launch(launch, options, runtime)
        else:
            outcome = self._launch_watched(kernel, launch, watched, runtime)
        if options.keeps_memory and outcome.footprint.reach not in self.plans:
            self.plans[outcome.footprint.reach] = known.watcher, kernel.plan(launch, watched)
        return outcome

    def only_if_checked(self, kernel: LoadedKernel, launch: Launch, repeat: _Repeater) -> _Repeater:
        """Lets a quick way to run such a launch take only those arguments that need no check."""

        def repeat_checked(parameters: bytes) -> Outcome | None:
            outcome = repeat(parameters) if known and known.checked.has(launch, parameters) else None
            self._log.launches += outcome is not None
            return outcome

        known = self._kernels.get(kernel)
        return repeat_checked

    def add(self, finding: Finding, *texts: Mapping[str, Sequence[str]]) -> None:
        self._log.add(self._located(finding), *texts)

    def _launch_watched(
        self, kernel: LoadedKernel, launch: Launch, options: Options, runtime: DeviceRuntime | None
    ) -> Outcome:
        known, plan = self._kernels[kernel], kernel.plan(launch, options)
        watcher, code, state = known.watcher, plan.code, known.checked.state()
        arrays = kernel.arrays(launch, options)
        wording = Wording(plan, watcher.rules(plan), launch, self._memory, arrays)
        with watcher.watching(plan, launch, arrays, options.keeps_memory):
            try:
                outcome = kernel.launch(launch, options, runtime)
            except KernelFault as fault:
                self._sort_out(watcher, plan, wording)
                if found := of_fault(code, watcher.rules(plan), fault):
                    self.add(in_kernel(found, code), code.source_texts)
                    self._log.explained_faults.add(str(fault))
                raise
            suspects = self._sort_out(watcher, plan, wording)
            if not (suspects or watcher.checker.has_equal_writes or runtime):  # those rest on values
                known.checked.add(launch, state)
            budget = 2 * (outcome.result.metrics[TOTAL] or 0) + _SPARE_BUDGET
            again = options._replace(budget=budget, logs_bytes=False, host_grace=0)
            if runtime or any(calls.function != "printf" for calls in outcome.result.driver_calls):
                for _, found in suspects:  # what it has allocated or launched cannot be undone
                    self.add(found, code.source_texts)
            else:
                self._judge(known, plan, suspects, lambda: kernel.observe(launch, again, None))
        return outcome

    def _sort_out(self, watcher: Watcher, plan: Plan, wording: Wording) -> list[tuple[Hazard, Finding]]:
        """Logs the hazards that are bugs for sure, and gives those that may be harmless."""
        code = plan.code
        hazards = [
            (one, in_kernel(wording.finding(one), code)) for one in watcher.hazards() if _is_real(one, plan, watcher)
        ]
        explained = {
            (Space(hazard.space), one.source or one.address)
            for hazard, found in hazards
            for one in found.participants
            if hazard.kind in (HazardKind.RACE, HazardKind.PAST_ARRAY)
        }
        suspects = []
        for hazard, found in hazards:
            reader = found.participants[0]
            if found.kind == "uninitialized" and (hazard.space, reader.source or reader.address) in explained:
                continue  # it only came before the write, or went astray
            if hazard.kind not in _MAY_BE_HARMLESS:
                self.add(found, code.source_texts)
            elif not self._log.has(found):
                suspects.append((hazard, found))
        return suspects

    def _judge(
        self, known: _Kernel, plan: Plan, suspects: list[tuple[Hazard, Finding]], rerun: Callable[[], None]
    ) -> None:
        pattern = frozenset((hazard.parties[0].site, hazard.count) for hazard, _ in suspects)
        if not suspects or pattern in known.judged:
            return
        known.judged.add(pattern)
        by_line = defaultdict(list)
        for hazard, found in suspects:
            by_line[found.title, found.source].append((hazard.parties[0].site, found))
        firsts = {frozenset(site for site, _ in some): some[0][1] for some in by_line.values()}
        for sites in those_that_matter(known.watcher, known.watcher.rules(plan), list(firsts), rerun):
            self.add(firsts[sites], plan.dependences.code.source_texts)


def _is_real(hazard: Hazard, plan: Plan, watcher: Watcher) -> bool:
    flow, (first, second) = plan.dependences.flow, (party.site for party in hazard.parties)
    if hazard.kind == HazardKind.PAST_ARRAY:  # a pointer may lie before the array that it is for
        return bool(watcher.arrays[watcher.rules(plan).table[first].array - 1].is_touched)
    if hazard.kind == HazardKind.EXITED_WARP:  # which it may do before a barrier
        return lies_beyond(flow, first, second)
    if hazard.kind != HazardKind.OTHER_BARRIER:
        return True
    one, other = flow.instructions[first], flow.instructions[second]
    # The compiler may make several copies of one.
    return is_syncthreads(one) and is_syncthreads(other) and (not one.source or one.source != other.source)
