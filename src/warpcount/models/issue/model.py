"""Puts the issue model together for one kernel, with or without a launch."""

import math
import operator
from collections import Counter
from collections.abc import Iterator, Sequence

from warpcount.code.model import KernelCode
from warpcount.dataflow.flow import FlowGraph
from warpcount.errors import InputError
from warpcount.gpus.architectures import Architecture, architecture
from warpcount.gpus.devices import Gpu, default_gpu
from warpcount.gpus.occupancy import occupancy, with_grid
from warpcount.models.issue.bound import cycle_bounds, sms_used
from warpcount.models.issue.pairs import Pairing, pair_up
from warpcount.models.issue.steps import Step, steps_of
from warpcount.results.common import Occupancy
from warpcount.results.issue import IssueCounts, IssueLoop, IssueRow, KernelIssue, LaunchIssue
from warpcount.results.launch import LaunchResult
from warpcount.results.names import demangle

USUAL_THREADS = 256


def model_issue(
    code: KernelCode,
    gpu: Gpu | None = None,
    threads: int | None = None,
    shared: int = 0,
    launch: LaunchResult | None = None,
) -> KernelIssue:
    """`threads` and `shared` are a block's size and dynamic shared memory, for occupancy."""
    if code.arch == "unknown":
        raise InputError("The listing does not say which architecture it is for. Name it, as in --arch sm_52.")
    gpu = gpu or default_gpu(code.arch)
    model = _Model(
        code, gpu.architecture if gpu.architecture.pairs_chosen_by == "hardware" else architecture(code.arch)
    )  # it pairs sm_20's too
    if code.needs:
        threads, shared = threads or code.needs.threads, shared or code.needs.dynamic_shared
    block = threads or (math.prod(code.required_block) if code.required_block else code.max_threads) or USUAL_THREADS
    fit = occupancy(gpu, block, code.registers or model.registers_named(), (code.shared or 0) + shared, code.barriers)
    one_pass = model.counts(model.body)
    executed = {row.address: row.inst_executed for row in launch.instructions} if launch else None
    doubts = launch.doubts if launch else ()
    return KernelIssue(
        name=code.name,
        demangled=demangle(code.name),
        arch=code.arch,
        compiler=code.compiler,
        dual_issue_pairs=one_pass.inst_issued2,
        one_pass=one_pass,
        instructions=tuple(model.rows(executed)),
        loops=tuple(model.loops()),
        notes=(*model.notes(), *(doubt.reason for doubt in doubts)),
        occupancy=with_grid(fit, gpu, math.prod(launch.grid)) if launch else fit,
        occupancy_threads=block,
        launch=model.weigh(launch, gpu, fit) if launch else None,
    )


class _Model:
    def __init__(self, code: KernelCode, arch: Architecture) -> None:
        self._code = code
        self._arch = arch
        self._chooser = arch.pairs_chosen_by
        self._steps: Sequence[Step] = steps_of(code, arch)
        self._pairing: Pairing = pair_up(self._steps, code.padding, arch)
        self.body = [index for index, step in enumerate(self._steps) if step.instruction.address not in code.padding]
        self._starts_pair = list(map(self._pairing.firsts.__contains__, range(len(self._steps))))
        self._stalls = [(step.control.stall or 0) if step.control else 0 for step in self._steps]
        self._has_conflict = [1 if step.reads.conflicts else 0 for step in self._steps]
        self._without_bits = {index for index, step in enumerate(self._steps) if step.control is None}

    def counts(self, indices: Sequence[int], weights: Sequence[int] | None = None) -> IssueCounts:
        """For the instructions with these indices, each executed so many times, or else once."""

        def total(amounts: Sequence[int]) -> int:
            chosen = map(amounts.__getitem__, indices)
            return sum(chosen if weights is None else map(operator.mul, chosen, weights))

        instructions = len(indices) if weights is None else sum(weights)
        pairs, stalls, conflicts = total(self._starts_pair), total(self._stalls), total(self._has_conflict)
        has_bits = self._without_bits.isdisjoint(indices)
        is_known = self._chooser == "nobody" or (self._chooser == "compiler" and has_bits)
        return IssueCounts(
            instructions,
            inst_issued1=max(instructions - 2 * pairs, 0) if is_known else None,
            inst_issued2=pairs if is_known else None,
            stall_cycles=stalls if has_bits else None,
            conflicts=conflicts if self._arch.register_banks else None,
            most_pairs=pairs if self._chooser == "hardware" else None,
        )

    def rows(self, executed: dict[int, int] | None) -> Iterator[IssueRow]:
        firsts = self._pairing.firsts if self._chooser == "compiler" else frozenset()
        reasons, padding = self._pairing.reasons, self._code.padding
        for index, step in enumerate(self._steps):
            instruction, reads = step.instruction, step.reads
            yield IssueRow(  # by position, which is quicker
                instruction.address,
                instruction.opcode,
                step.text,
                step.pipe,
                reads.cycles,
                reads.conflicts,
                reads.reused,
                step.control,
                "first" if index in firsts else "second" if index - 1 in firsts else None,
                reasons.get(index, ""),
                None if executed is None else executed.get(instruction.address, 0),
                instruction.address in padding,
                instruction.source[-1] if instruction.source else None,
            )

    def loops(self) -> Iterator[IssueLoop]:
        for loop in FlowGraph(self._code).loops:
            indices = sorted(index for block in loop.blocks for index in block.sites)
            first, last = self._steps[indices[0]].instruction, self._steps[indices[-1]].instruction
            counts = self.counts(indices)
            yield IssueLoop(first.address, last.address, loop.depth, counts, last.source[-1] if last.source else None)

    def weigh(self, launch: LaunchResult, gpu: Gpu, fit: Occupancy) -> LaunchIssue:
        by_address = {row.address: row for row in launch.instructions if row.inst_executed}
        rows = {
            index: row for index, step in enumerate(self._steps) if (row := by_address.get(step.instruction.address))
        }
        pipes: Counter[str] = Counter()
        for index, row in rows.items():
            pipes[self._steps[index].pipe] += row.inst_executed
        bounds = cycle_bounds([(self._steps[index], row) for index, row in rows.items()], launch, gpu, fit.warps_per_sm)
        return LaunchIssue(
            grid=launch.grid,
            block=launch.block,
            certainty=launch.certainty,
            gpu=gpu.name,
            sms_used=sms_used(launch, gpu),
            counts=self.counts(list(rows), [row.inst_executed for row in rows.values()]),
            pipes=dict(pipes.most_common()),
            cycle_bound=bounds[0].cycles,
            bound_by=bounds[0].resource,
            bounds=bounds,
            clock_mhz=gpu.clock_mhz,
        )

    def registers_named(self) -> int:
        names = {name for step in self._steps for name in step.operands.reads + step.operands.writes}
        return max((int(name[1:]) + 1 for name in names if name.startswith("R")), default=1)

    def notes(self) -> Iterator[str]:
        arch = self._arch
        if self._code.gap:
            yield f"The paste lacks instructions {self._code.gap}."
        if self._chooser == "hardware":
            yield "On sm_21 the hardware chooses the pairs as it runs, so the code gives only a bound on them."
        elif self._chooser == "nobody":
            yield f"{arch.name} never issues pairs: only compute capabilities 2.1 to 6.x do."
        if not arch.register_banks:
            yield f"{arch.generation} has no control bits, and no rule for its register banks is known."
        elif not self._without_bits.isdisjoint(self.body):
            unknown = (
                "pairs, stalls, yields and barriers" if self._chooser == "compiler" else "stalls, yields and barriers"
            )
            yield (
                f"The listing lacks the hex of its control bits, so {unknown} cannot be known. "
                "`cuobjdump -sass` and `nvdisasm -hex` print it."
            )
        if arch.register_banks == 2 and any(
            step.reads.conflicts for step in self._steps if step.instruction.opcode == "FFMA"
        ):
            hidden = " Here its pipe takes 2 cycles anyway, so only 3 cost time." if arch.fp32_lanes == 64 else ""
            yield f"With two register banks, an FFMA of three distinct registers needs 2 reads, or a reuse.{hidden}"
        known = {"registers": self._code.registers, "shared memory": self._code.needs or self._code.shared}
        if lacks := " or ".join(what for what, figure in known.items() if figure is None):
            counted = "" if self._code.registers else " It counts the registers that the code names."
            yield f"The listing does not give the kernel's {lacks}, so occupancy is an upper bound.{counted}"
