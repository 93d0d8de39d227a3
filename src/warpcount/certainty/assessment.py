"""The doubts on one launch's count, in words, and the notes on its other figures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from warpcount.certainty import verdict
from warpcount.certainty.assumptions import assumption
from warpcount.certainty.causes import Cause, cause_of, origin_of
from warpcount.certainty.influence import INHERITED, Evidence, Influence, doubt_at
from warpcount.certainty.ranges import ByteTaints, doubt_behind
from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.memos import Memo, remembered
from warpcount.isa.driver_code import instructions_behind, is_tcgen05
from warpcount.isa.syntax import Constant
from warpcount.results.launch import Doubt, Estimate

_ONLY_PTX = verdict.doubt(
    False,
    "The build holds only PTX for this GPU. A driver compiles that in its own way, and not as ptxas did here. "
    "Build it with SASS for the GPU.",
)
_DEVICE_RUNTIME = verdict.doubt(
    False, "It uses the device runtime. A GPU counts that code's instructions too, and this total leaves them out."
)
_TCGEN05 = (
    "is one of tcgen05's, which follow the PTX manual here and are not checked on hardware. This total leaves out "
    "the driver's code for tensor memory, and any wait for another block's columns."
)
_WORK_STEALING = (
    "tries to take over the work of a cluster that has not started. It never does here, and on a GPU timing decides."
)


def describe(finding: int, instructions: Sequence[Instruction]) -> Doubt:
    """A finding whose cause arose in its own launch."""
    cause, origin, branch = cause_of(finding >> 32), origin_of(finding >> 32), finding & 0xFFFFFFFF
    decided = "a branch" if origin == branch else instructions[branch].place
    return doubt_at(
        cause,
        instructions[origin],
        ""
        if cause in (Cause.RECONVERGENCE, Cause.UNCONFIRMED_COPY, Cause.ADDRESS)
        else f", and that decides {decided}",
    )


def of_sample(estimate: Estimate) -> Doubt:
    return verdict.doubt(False, f"It is an estimate from {estimate.sampled_blocks:,} of {estimate.blocks:,} blocks.")


class Planned(Protocol):
    """What the engine has decided for a kind of launch."""

    memo: Memo

    @property
    def unknown_guard_sites(self) -> set[int]: ...
    @property
    def unknown_guards(self) -> set[int]: ...
    @property
    def addresses(self) -> list[Computed]: ...
    @property
    def constant_readers(self) -> Mapping[Constant, list[int]]: ...


class Assessor:
    def __init__(self, plan: Planned) -> None:
        self.memo, self._plan = plan.memo, plan
        self._code, self._instructions = plan.memo.code, plan.memo.code.instructions

    def of_crowded_waits(self, evidence: Evidence) -> tuple[Doubt, ...]:
        """For a launch with more blocks than SMs, whose copies queue up."""
        copies, waits = ([site for site in sites if evidence.ran[site]] for sites in self._copies_and_waits)
        if not copies or not waits:
            return ()
        wait = self._instructions[waits[0]]
        reason = (
            f"{wait.place} waits for bulk copies. With more blocks than SMs it may time out and try again, "
            "and this count leaves such tries out."
        )
        return (verdict.doubt(True, reason, wait.address),)

    def constants_read(self, bank: int, taints: ByteTaints) -> dict[int, int]:
        """Constant operands go into the ops as plain numbers, so no load sees their taints."""
        found: dict[int, int] = {}
        for read, sites in self._plan.constant_readers.items():
            if read.bank == bank and 0 <= read.offset < taints.size:
                taint = max(taints.within(read.offset, read.offset + 4))
                found |= {site: max(found.get(site, 0), taint) for site in sites if taint}
        return dict(sorted(found.items()))

    def doubts(
        self, evidence: Evidence, driver_calls: Mapping[str, int], holder: Callable[[int], str]
    ) -> tuple[Doubt, ...]:
        """`driver_calls` has the first instruction to call each function; `holder` names the memory with a taint."""
        found = [self._of_finding(finding, holder) for finding in evidence.findings]
        if site := self.steering_constant(evidence):
            reader, cause = self._instructions[site[0]], doubt_behind(site[1])
            reason = f"A branch rests on the constant that {reader.place} reads. {cause.reason}"
            found.append(Doubt(cause.certainty, reason, reader.address))
        if self._code.is_left_to_driver:
            found.append(_ONLY_PTX)
        if self._code.uses_device_runtime:
            found.append(_DEVICE_RUNTIME)
        for sites, varies, wording in self._unchecked:
            for one in [self._instructions[site] for site in sites if evidence.ran[site]][:1]:
                found.append(verdict.doubt(varies, f"{one.place} {wording}", one.address))
        if assumed := [self._instructions[site] for site in self._assumed if evidence.ran[site]]:
            found.append(verdict.doubt(False, assumption(assumed), assumed[0].address))
        if evidence.stray:
            found.append(self._of_stray_read(evidence))
        if driver_calls or self._fences:
            found += self._of_driver_code(evidence, driver_calls)
        return tuple(found)

    def doubt_on_work(self, evidence: Evidence) -> Doubt | None:
        """Why the count may move from run to run, even with the polling set aside."""
        at_branches = evidence._replace(findings=tuple(filter(None, [evidence.work_finding])))
        return next(filter(verdict.varies, self.doubts(at_branches, {}, lambda taint: "data in memory")), None)

    def steering_constant(self, evidence: Evidence) -> tuple[int, int] | None:
        """An instruction that read a tainted constant on the way to a branch, and the worst such taint."""
        reads = [(site, taint) for site, taint in evidence.tainted.items() if site in self._constant_readers]
        reads = [read for read in reads if cause_of(read[1]) in INHERITED]
        return max(sorted(reads), key=lambda read: read[1], default=None)

    def notes(self, evidence: Evidence) -> tuple[str, ...]:
        return self.memo.answer(("notes", evidence.as_question()), lambda: tuple(self._notes(evidence)))

    def _notes(self, evidence: Evidence) -> Iterator[str]:
        sites = self.memo.slicer.dependences.sites
        if unknown := sorted(site for site in self._plan.unknown_guard_sites if evidence.ran[site]):
            yield (
                f"The guard of {self._some(unknown)} rests on something unknown, so thread_inst_executed_true and the "
                "FLOP counters have no value where they include it. The warp total does not depend on it."
            )
        for figures, part, influence in self._influences:
            if doubted := influence.doubts(evidence):
                where = self._some(sorted({sites[root.step] for root in doubted}))
                reason = next(iter(doubted.values())).reason
                yield f"{figures} may differ from a GPU's through the {part} of {where}. {reason}"

    def _of_finding(self, finding: int, holder: Callable[[int], str]) -> Doubt:
        taint = finding >> 32
        if cause_of(taint) not in INHERITED:
            return describe(finding, self._instructions)
        branch, cause = self._instructions[finding & 0xFFFFFFFF], doubt_behind(taint)
        return Doubt(cause.certainty, f"{branch.place} is decided by {holder(taint)}. {cause.reason}", branch.address)

    def stray_steers(self, evidence: Evidence) -> bool:
        strays = {site for site, taint in evidence.tainted.items() if cause_of(taint) >= Cause.STRAY_READ}
        return bool(evidence.stray) and not strays.isdisjoint(self._steering_loads)

    def _of_stray_read(self, evidence: Evidence) -> Doubt:
        assert evidence.stray
        reader, steers = self._instructions[evidence.stray.site], self.stray_steers(evidence)
        reason = (
            f"Out of bounds: {reader.place} reads {evidence.stray.what}. It got zeros here. "
            f"A GPU gives whatever lies there{', which may decide a branch' * steers}, or faults."
        )
        return verdict.doubt(steers, reason, reader.address)

    def _of_driver_code(self, evidence: Evidence, driver_calls: Mapping[str, int]) -> Iterator[Doubt]:
        reasons = {
            site: f"calls {name.replace('vprintf', 'printf')}, which is the driver's. "
            "A GPU counts its instructions too, often thousands a call, and this total leaves them out."
            for name, site in sorted(driver_calls.items())
        }
        for site in [site for site in self._fences if evidence.ran[site]][:1]:
            count = instructions_behind(self._instructions[site]) + 1
            reasons[site] = f"is counted as {count} instructions, as on an H100. Other GPUs and drivers may differ."
        for site, reason in reasons.items():
            yield verdict.doubt(False, f"{self._instructions[site].place} {reason}", self._instructions[site].address)

    @remembered
    def _assumed(self) -> list[int]:
        return list(self.memo.slicer.dependences.assumed)

    @remembered
    def _fences(self) -> list[int]:
        return [site for site, one in enumerate(self._instructions) if instructions_behind(one)]

    @remembered
    def _unchecked(self) -> list[tuple[list[int], bool, str]]:
        """Blackwell's instructions whose count is in doubt wherever they run, with whether it varies, and why."""
        sites = list(enumerate(self._instructions))
        return [
            ([site for site, one in sites if is_tcgen05(one)], False, _TCGEN05),
            ([site for site, one in sites if one.opcode == "UGETNEXTWORKID"], True, _WORK_STEALING),
        ]

    @cached_property
    def _copies_and_waits(self) -> tuple[list[int], list[int]]:
        sites = list(enumerate(self._instructions))
        copies = [site for site, one in sites if one.opcode == "UTMALDG" or "UBLKCP.S" in one.text]
        return copies, [site for site, one in sites if "TRYWAIT" in one.modifiers]

    @remembered
    def _steering_loads(self) -> set[int]:
        slicer = self.memo.slicer
        nodes = (node for node in slicer.branch_slice if isinstance(node, Computed))
        return {slicer.dependences.sites[node.step] for node in nodes if slicer.reads_memory(node)}

    @remembered
    def _constant_readers(self) -> set[int]:
        """The instructions that read a constant on the way to a branch."""
        slicer = self.memo.slicer
        return {
            slicer.dependences.sites[node.step]
            for node in slicer.branch_slice
            if isinstance(node, Computed) and (slicer.indexed_banks(node) or slicer.constant_operands(node))
        }

    @cached_property
    def _influences(self) -> list[tuple[str, str, Influence]]:
        """Figures that can differ although the total is exact, and what they rest on."""
        slicer = self.memo.slicer
        unknown = self._plan.unknown_guards
        guards = [g for g in slicer.guards if not (slicer.steps[g.step].form.control or g.step in unknown)]
        return [
            ("thread_inst_executed_true and the FLOP counters", "guard", Influence(slicer, guards)),
            ("Sectors and wavefronts", "address or guard", Influence(slicer, self._plan.addresses)),
        ]

    def _some(self, sites: list[int]) -> str:
        return self._instructions[sites[0]].place + f" and of {len(sites) - 1} more" * (len(sites) > 1)
