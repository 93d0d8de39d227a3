"""One launch, from its memory and constants to its result."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from warpcount.certainty import addresses, conditions
from warpcount.certainty.assessment import of_sample
from warpcount.certainty.causes import Cause
from warpcount.certainty.footprints import Footprint, joined
from warpcount.certainty.influence import Evidence
from warpcount.certainty.launches import Written
from warpcount.certainty.ranges import BLANK, taint_for
from warpcount.dataflow.slicing import Place
from warpcount.engine.affine.program import ProvingProgram
from warpcount.engine.affine.prover import Prover
from warpcount.engine.execute import faults, findings
from warpcount.engine.execute.dispatch import SLICE, BlocksConflict, Box, Dispatcher, Stopped
from warpcount.engine.execute.regions import Regions, holds_taints
from warpcount.engine.execute.runner import ALL_INSTRUCTIONS, Runner, Setting, Shape
from warpcount.engine.execute.speculation import SpeculativeDispatcher, in_order_if_out_of_memory
from warpcount.engine.execute.syscalls import AssertionFailed, DeviceRuntime, HostCalls
from warpcount.engine.inputs.bank0 import BANK0_ADDRESS
from warpcount.engine.inputs.banks import words_at
from warpcount.engine.inputs.launch import Launch, occupancy_of
from warpcount.engine.inputs.limits import MAX_BUDGET
from warpcount.engine.inputs.memory import Allocation, Array
from warpcount.engine.launch import rehearsal, repeats, strategies
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.launch.repeats import Precedent, Setup
from warpcount.engine.launch.speculation import WorthSpeculating
from warpcount.engine.launch.variant import Variant
from warpcount.engine.link.program import Program
from warpcount.engine.planning.options import DEFAULT_BUDGET, Options
from warpcount.engine.summary.driver_calls import driver_calls
from warpcount.engine.summary.result import Tally
from warpcount.errors import InputError, KernelFault
from warpcount.ir.spaces import LANES, Space
from warpcount.native.layout.code import Count
from warpcount.native.layout.memory import Region
from warpcount.native.layout.worker import LANES_MET, Status

_KEPT_RUNNERS = 64
_ZEROS_NOTE = "The count rests on the contents of argument {}, which are all zeros. Other data may give another count."

Found = TypeVar("Found")
Path = NDArray[np.int64]
"""By instruction, the counters of the op that counts it."""


class NeedsRivals(Exception):
    """Nothing else has put the launch in doubt, so where its buffers lie matters. It has been undone."""


class _Observed(Exception):
    """The observer has seen all that it wants."""


def _runner_for(program: Program, shape: Shape) -> Runner:
    return Prover(program, shape) if isinstance(program, ProvingProgram) else Runner(program, shape)


class LaunchSequence:
    def __init__(
        self,
        variant: Variant,
        launch: Launch,
        options: Options,
        named: list[Array],
        runtime: DeviceRuntime | None = None,
    ) -> None:
        self._variant, self._launch, self._options, self._runtime = variant, launch, options, runtime
        self._plan, self._memory = variant.plan, variant.module.memory
        self._shape = variant.shape(launch, options)
        self._banks = {0: self._plan.banks.bank0(launch, self._shape.stack), **self._plan.banks.fixed}
        self._runners: list[Runner] = []
        self.repeat: tuple[Setup, Precedent] | None = None
        """After `count`, if the same launch could be run again with less ado."""
        self._cleanup = ExitStack()
        if variant.points_to_parameters:
            parameters = self._memory.map("the kernel's parameters", self._banks[0], BANK0_ADDRESS)
            self._cleanup.callback(self._memory.unmap, parameters)
            for held, number in self._plan.signature.arguments.unknown:
                parameters.taints.set(held.start, held.stop, Cause.UNKNOWN.at(number))
        self._regions = Regions(self._memory, named)
        self._host = HostCalls(variant.module, options.execute, self._add_allocation, runtime)
        self._tainted_banks = variant.driver_taints | {
            bank: held.taints for bank, held in variant.module.bank_allocations.items() if not held.taints.is_clean
        }
        self._inherits = bool(self._tainted_banks) or holds_taints(variant.touched, named, self._memory)
        # A checker finds the races itself, and would take a rehearsal for more of the launch.
        judges_races = options.keeps_memory and not (options.observer and options.observer.checks_accesses)
        self._checked = variant.race_checks.allowance(launch) if judges_races else 0
        if runtime:  # any access may race with a child
            self._checked = ALL_INSTRUCTIONS
        self._follows_taints, self._lacks_rivals = True, False
        self._may_speculate = False
        self._claimed: list[Allocation] | None = None
        has_orders = judges_races and launch.blocks * math.prod(launch.block) > LANES
        self._may_settle = has_orders and not variant.program.calls_host and variant.orders.may_settle

    def count(self, rivals: list[Path | None] | None, claimed: list[Allocation] | None = None) -> Outcome:
        """`rivals` are the paths that it took with its buffers elsewhere. With None, it may raise NeedsRivals.

        If it raises WorthSpeculating, another sequence is to count the launch, with the allocations that are `claimed`.
        """
        variant, options, self._lacks_rivals = self._variant, self._options, rivals is None
        self._claimed = claimed
        self._may_speculate = (
            claimed is None and not self._runtime and variant.speculator.may_try(self._launch, options)
        )
        deciding = self._regions.at(self._plan.deciding) if options.stands_alone else ()
        zeros = {buffer.name for buffer in deciding if buffer.is_all_zeros()}
        state = repeats.state_of(self._memory)
        with self._cleanup:
            tally = self._tally()
            variant.had_findings = bool(findings.at_branches(self._runners))
            if rivals is None and not variant.had_findings:
                self._regions.free_logs(undoes=True)
                raise NeedsRivals
            evidence = self._evidence(tally)
            if rivals and not evidence.findings:
                found = addresses.finding(self._path(tally), rivals, variant.program.counters)
                evidence = evidence._replace(findings=(found,) if found else (), work_finding=found or 0)
            doubts = variant.assessor.doubts(evidence, self._host.first_calls, self._holder_of)
            if variant.awaits_mbarriers and self._launch.blocks > self._sms():
                doubts += variant.assessor.of_crowded_waits(evidence)
            written = self._regions.written() if options.keeps_memory else []
            footprint = self._footprint([held for held, _ in written]) if options.keeps_memory else Footprint()
            may_taint = (
                bool(self._inherits or evidence.tainted or evidence.findings) or variant.inheritance.may_taint_outputs
            )
            logs = [self._log(held, row, may_taint) for held, row in written]
            course = self._course(logs) if not (may_taint and self._may_settle) else b""
            left = self._undo_for_rehearsals(evidence) if may_taint and self._may_settle else None
        if may_taint and options.keeps_memory:
            passed_on = variant.orders.judge(evidence, self._rehearsals_agree(left)) if left else evidence
            variant.inheritance.pass_on(passed_on, logs, [array.part for array in self._regions.named])
        if self._host.conditions:
            footprint = self._with_conditions(footprint, evidence)
        if self._runtime:
            accesses = self._regions.accesses(self._plan.cell_shifts[Space.GLOBAL])
            self._runtime.finished(accesses, variant.inheritance.taint_of_any_value(evidence))
            footprint = footprint._replace(writes=joined((*footprint.writes, *self._host.stored)))
        doubts = (of_sample(tally.estimate), *doubts) if tally.estimate else doubts
        result = variant.summariser.result(tally, evidence, doubts, self._launch, options)
        notes = [_ZEROS_NOTE.format(index) for index in result.depends_on if f"argument {index}" in zeros]
        if notes or self._host.output:
            result = replace(result, notes=(*result.notes, *notes), output=self._printed())
        if self._host.sites:
            result = replace(result, driver_calls=driver_calls(self._host.sites, result.instructions))
        outcome = Outcome(result, [array for log in logs for array in log.arrays], footprint)
        if state == repeats.state_of(self._memory) and course:
            setup = Setup(variant, self._shape, self._setting, self._banks, self._regions.named)
            self.repeat = setup, Precedent(outcome, evidence.tainted, course, self._regions.used())
        self._regions.give_back()
        return outcome

    def path(self, follows_taints: bool) -> Path:
        self._follows_taints = follows_taints
        with self._cleanup:
            return self._path(self._tally())

    def observe(self, clusters: Sequence[int] | None) -> None:
        program = self._variant.program
        with self._cleanup, suppress(_Observed):
            self._run(lambda: strategies.reach(program, self._dispatcher, self._launch, self._options, clusters))

    def _course(self, logs: list[Written]) -> bytes:
        """Empty unless a launch that takes the same course could be spared all the rest."""
        options = self._options
        is_plain = options.execute and options.keeps_memory and not (options.stands_alone or options.observer)
        if not is_plain or options.logs_bytes or options.sample or not self._variant.can_repeat:
            return b""
        first, *others = self._runners
        if others or first.work.executed >= SLICE or first.worker.stray.size or self._memory.textures.addresses:
            return b""
        return self._variant.course_reader.read(first, with_runs=any(log.runs is not None for log in logs))

    def _sms(self) -> int:
        return occupancy_of(self._variant.code, self._launch.block, self._launch.shared, self._options.gpu)[0].sms

    def _tally(self) -> Tally:
        return self._run(self._count_blocks)

    def _count_blocks(self) -> Tally:
        if self._claimed:
            with in_order_if_out_of_memory():
                self._regions.claim(self._claimed, self._plan.cell_shifts[Space.GLOBAL])
        tally = strategies.count(self._variant.program, self._dispatcher, self._launch, self._options)
        if self._claimed is not None and self._regions.has_unclaimed_updates():
            raise BlocksConflict
        return tally

    def _run(self, strategy: Callable[[], Found]) -> Found:
        if not self._options.keeps_memory:
            self._regions.protect(self._plan.written, self._cleanup)
        watched = {Place(Space.GLOBAL)} if self._runtime else self._variant.watched(bool(self._checked))
        self._regions.track(watched if self._follows_taints else set(), self._plan.cell_shifts[Space.GLOBAL])
        if self._options.keeps_memory:
            self._cleanup.callback(self._regions.free_logs)
        try:
            return strategy()
        except (BlocksConflict, WorthSpeculating):
            self._regions.free_logs(undoes=True)
            raise
        except Stopped as stop:
            if stop.runner.worker.status == Status.OBSERVED:
                raise _Observed from None
            raise self._with_output(faults.error_of(stop.runner, self._memory)) from None
        except AssertionFailed as failure:
            raise self._with_output(faults.assertion(failure)) from failure
        except KernelFault as fault:
            self._with_output(fault)
            raise

    def _path(self, tally: Tally) -> Path:
        path: Path = tally.counts[self._variant.program.counters]
        return path

    def _with_output(self, error: Exception) -> Exception:
        if isinstance(error, KernelFault):
            error.output = self._printed()
        return error

    def _printed(self) -> str:
        """A program gets the very bytes back from it. A result that stands alone is text."""
        return self._host.output.decode(errors="backslashreplace" if self._options.stands_alone else "surrogateescape")

    def _evidence(self, tally: Tally) -> Evidence:
        ran = tally.counts[self._variant.program.counters, Count.EXECUTIONS] > 0
        tainted = findings.by_instruction(self._runners)
        if self._checked:
            self._variant.race_checks.record(self._launch, min(self._checked, self._runners[0].work.executed), tainted)
        for bank, held in self._tainted_banks.items():
            constants = self._variant.assessor.constants_read(bank, held)
            tainted |= {site: max(taint, tainted.get(site, 0)) for site, taint in constants.items() if ran[site]}
        stray = findings.first_stray_read(self._runners, self._memory) if tainted else None
        in_work = findings.in_work(self._runners) if self._plan.has_waits else 0
        return Evidence(ran, findings.at_branches(self._runners), tainted, stray, work_finding=in_work)

    def _holder_of(self, taint: int) -> str:
        holders = (*self._regions.at(self._plan.deciding), *self._variant.module.bank_allocations.values())
        return next((allocation.name for allocation in holders if taint in allocation.taints), "data in memory")

    def _log(self, allocation: Allocation, row: int, may_taint: bool) -> Written:
        runs = self._regions.logged_runs(row) if may_taint or allocation.suballocations else None
        return Written(allocation.taints, runs, allocation.suballocations.around(runs))

    def _undo_for_rehearsals(self, evidence: Evidence) -> list[rehearsal.Left] | None:
        """Gives what it had written, if rehearsals could show that to be the same in any order."""
        self._executed = sum(runner.work.executed for runner in self._runners)
        if self._executed > rehearsal.MOST_INSTRUCTIONS or not self._variant.orders.is_worth_rehearsing(evidence):
            return None
        left = rehearsal.left_in(self._regions)
        if not all(each.part.packed for each in left):  # the log is incomplete
            return None
        self._regions.free_logs(undoes=True)
        return left

    def _rehearsals_agree(self, left: list[rehearsal.Left]) -> bool:
        """Afterwards memory holds what the launch itself left."""
        again = self._variant, self._launch, self._options._replace(logs_bytes=False), self._regions.named
        try:
            return all(LaunchSequence(*again)._rehearse(order, self._executed) == left for order in rehearsal.ORDERS)
        finally:
            for each in left:
                each.restore()

    def _rehearse(self, order: rehearsal.Order, usual: int) -> list[rehearsal.Left] | None:
        self._checked, self._follows_taints, whole = 0, False, Box((0, 0, 0), self._launch.clusters)
        with self._cleanup, suppress(KernelFault, InputError):
            try:
                ended = self._run(
                    lambda: rehearsal.run_in(order, self._dispatcher(self._variant.program), whole, usual)
                )
                met = (site for site, taint in findings.by_instruction(self._runners).items() if taint == LANES_MET)
                is_settled = ended and not self._variant.orders.rests_on_lane_order(met)
                return rehearsal.left_in(self._regions) if is_settled else None
            finally:
                self._regions.free_logs(undoes=True)
        return None

    def _footprint(self, written: list[Allocation]) -> Footprint:
        regions, reach = self._regions, self._variant.reach
        if self._options.logs_bytes:
            reads, writes = regions.parts("is_read", "read_log"), regions.parts("is_written", "log")
        else:
            reads, writes = regions.parts("is_read", None), tuple([allocation.whole for allocation in written])
        return Footprint(reads + reach.constants, writes, tuple([array.part.taints for array in regions.named]), reach)

    def _with_conditions(self, footprint: Footprint, evidence: Evidence) -> Footprint:
        taint = self._variant.inheritance.taint_of_any_value(evidence)
        for allocation, values in self._host.conditions.items():
            allocation.taints.set(0, allocation.size, taint_for(conditions.CONTESTED) if len(values) > 1 else taint)
        return footprint._replace(writes=(*footprint.writes, *(each.whole for each in self._host.conditions)))

    def _dispatcher(self, program: Program) -> Dispatcher:
        if isinstance(program, ProvingProgram):
            self._regions.find_periods(self._plan.read)
        ops = program.ops.view(np.uint32).copy()
        for bank, (words, offsets) in program.constants.items():
            ops[words] = words_at(self._banks[bank], offsets)
        options = self._options
        may_conflict = self._claimed is not None or (options.threads != 1 and self._variant.may_need_undo)
        setting = self._setting = Setting(
            ops,
            self._bank_regions(),
            min(options.budget or DEFAULT_BUDGET, MAX_BUDGET),
            logs_writes=options.keeps_memory,
            logs_reads=options.logs_bytes,
            keeps_undo=self._may_settle or self._lacks_rivals or may_conflict,
            forgives_stray_reads=options.forgives_stray_reads,
            clusters=self._launch.clusters,
            textures=self._memory.textures.rows,
            checked_instructions=self._checked,
            follows_taints=self._follows_taints,
        )
        idle = self._variant.idle_runners(program, self._shape)

        def new_runner(number: int) -> Runner:
            runner = idle.pop() if idle else _runner_for(program, self._shape)
            runner.prepare(setting, number)
            runner.use_regions(self._regions)
            self._runners.append(runner)
            if number < _KEPT_RUNNERS:
                self._cleanup.callback(idle.append, runner)
            elif number == _KEPT_RUNNERS:  # a whole grid's memory should not wait for the garbage collector
                self._cleanup.callback(self._runners.clear)
            return runner

        if self._claimed is not None:
            speculator = self._variant.speculator
            return SpeculativeDispatcher(new_runner, options, self._launch, speculator.uses, speculator.expects_turns)
        dispatcher = Dispatcher(new_runner, self._host.serve, options, self._launch)
        if self._may_speculate:
            dispatcher.runners[0].worker.memory.keeps_undo, dispatcher.on_first_pause = True, self._consider_speculating
        return dispatcher

    def _consider_speculating(self, runner: Runner) -> None:
        if not self._host.sites and self._regions.can_undo():
            clusters = math.prod(self._launch.clusters)
            self._variant.speculator.judge(runner, self._regions, clusters, self._options.thread_count)
        runner.worker.memory.keeps_undo = self._setting.keeps_undo

    def _add_allocation(self, allocation: Allocation, is_blank: bool) -> None:
        """A kernel that calls malloc runs on one thread, so no runner is at work."""
        if is_blank:
            allocation.taints.set(0, allocation.size, BLANK)
            self._inherits = True
        is_tracked = self._plan.tracks_taints or self._runtime
        self._regions.add(allocation, self._plan.cell_shifts[Space.GLOBAL] if is_tracked else None, is_blank)
        for runner in self._runners:
            runner.use_regions(self._regions)

    def _bank_regions(self) -> dict[int, Region]:
        if not self._variant.indexes_constants:
            return {}
        regions = {bank: Region(span=held.size, host=held.ctypes.data) for bank, held in self._banks.items()}
        regions[0].taint = self._plan.signature.arguments.parameter_taint
        for bank in (self._tainted_banks.keys() - {0}) & regions.keys():
            regions[bank].inherited = self._tainted_banks[bank].address
        return regions
