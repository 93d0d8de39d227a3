"""Assembles a launch's result."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from numpy.typing import NDArray

from warpcount.certainty.assessment import Assessor
from warpcount.certainty.influence import Evidence
from warpcount.certainty.verdict import varies, verdict, with_doubts_on_work
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.memos import remembered
from warpcount.engine.inputs.launch import Argument, Launch, occupancy_of
from warpcount.engine.link.program import Program
from warpcount.engine.planning.options import Options
from warpcount.engine.summary.descriptors import Products, described_products
from warpcount.engine.summary.gaps import gaps_in
from warpcount.engine.summary.rows import Counts, RowMaker, loops_of, metrics_of
from warpcount.engine.summary.sources import sources_of
from warpcount.engine.summary.waits import waiting_in
from warpcount.gpus.occupancy import with_grid
from warpcount.results.launch import Doubt, Estimate, LaunchResult, Row, Waiting
from warpcount.results.names import demangle

_REMEMBERED, _REMEMBERED_ROWS = 64, 20_000
"""Results are kept up to whichever of these allows more."""


class Tally(NamedTuple):
    counts: Counts
    """Of the plain program."""
    estimate: Estimate | None = None


class Summariser:
    def __init__(self, program: Program, assessor: Assessor) -> None:
        self._program, self._plan, self._assessor = program, program.plan, assessor
        self._code, self.memo = program.plan.code, program.memo
        self._row_maker = RowMaker(program)
        self._results: dict[object, LaunchResult] = {}

    def result(
        self, tally: Tally, evidence: Evidence, doubts: tuple[Doubt, ...], launch: Launch, options: Options
    ) -> LaunchResult:
        """A program's repeated launches get the very same result."""
        if options.stands_alone:
            return self._summarise(tally, evidence, doubts, launch, options)
        key = (
            tally.counts.tobytes(),
            doubts,
            launch[:3],
            launch.cluster,
            options.gpu,
            evidence.work_finding,
            *evidence.tainted.items(),
        )
        if key not in self._results:
            if len(self._results) >= max(_REMEMBERED, _REMEMBERED_ROWS // len(self._code.instructions)):
                del self._results[next(iter(self._results))]
            self._results[key] = self._summarise(tally, evidence, doubts, launch, options)
        return self._results[key]

    def _summarise(
        self, tally: Tally, evidence: Evidence, doubts: tuple[Doubt, ...], launch: Launch, options: Options
    ) -> LaunchResult:
        code, counts = self._code, tally.counts
        rows = self._row_maker.rows(counts)
        columns = options.observer.columns if options.observer else ()
        gpu, fit = occupancy_of(code, launch.block, launch.shared, options.gpu)
        occupancy = None if code.registers is None else with_grid(fit, gpu, launch.blocks)
        return LaunchResult(
            kernel=code.name,
            demangled=demangle(code.name),
            arch=code.arch,
            compiler=code.compiler,
            grid=launch.grid,
            block=launch.block,
            shared=launch.shared,
            cluster=launch.cluster,
            certainty=verdict(doubts),
            metrics=metrics_of(rows, launch.blocks * launch.warps_per_block, columns, self._products),
            instructions=rows,
            doubts=doubts[::-1],
            accesses_checked=options.execute and not tally.estimate,
            depends_on=self._deciding_arguments(launch, evidence.ran),
            notes=(*self._assessor.notes(evidence), *gaps_in(self._plan, rows, self._products)),
            loops=loops_of(self._program, counts, rows),
            occupancy=occupancy,
            estimate=tally.estimate,
            sources=self._sources,
            resources=code.resources,
            waiting=self._waiting(counts, rows, evidence, doubts),
        )

    def _waiting(
        self, counts: Counts, rows: tuple[Row, ...], evidence: Evidence, doubts: tuple[Doubt, ...]
    ) -> Waiting | None:
        waiting = waiting_in(self._program, counts, rows, any(map(varies, doubts)))
        return waiting and with_doubts_on_work(waiting, filter(None, [self._assessor.doubt_on_work(evidence)]))

    def _arguments(self, launch: Launch) -> tuple[Argument, ...]:
        return launch.arguments or tuple(Argument(p.offset, p.size) for p in self._code.parameters or ())

    def _deciding_arguments(self, launch: Launch, ran: NDArray[Any]) -> tuple[int, ...]:
        """An unknown one is never among them: it would have stopped the launch."""
        base = self._plan.banks.parameter_base
        offsets = {offset - base for offset, sites in self._deciding_words.items() if ran[sites].any()}
        return tuple(
            index
            for index, (start, size, known) in enumerate(self._arguments(launch))
            if known and any(start <= offset < start + size for offset in offsets)
        )

    @remembered
    def _deciding_words(self) -> dict[int, list[int]]:
        """The offsets in bank 0 that can reach a branch, each with the instructions that read it."""
        slicer, base, words = self._plan.slicer, self._plan.banks.parameter_base, defaultdict(list)
        for node in slicer.branch_slice:
            if isinstance(node, Computed):
                offsets = [constant.offset for constant in slicer.constants(node) if not constant.bank]
                if 0 in slicer.indexed_banks(node) or slicer.may_read_any_parameter(node):
                    offsets += range(base, base + self._plan.signature.arguments.size)
                for offset in offsets:
                    words[offset].append(self._plan.dependences.sites[node.step])
        return dict(words)

    @cached_property
    def _products(self) -> Products:
        return described_products(self._plan.dependences) if self._plan.uses_tensor_memory else {}

    @cached_property
    def _sources(self) -> dict[str, dict[int, str]]:
        return sources_of(self._code)
