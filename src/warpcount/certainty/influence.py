"""Judges from the code, and from which of it ran, what may differ from a GPU's. No taint is followed lane by lane."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty import verdict
from warpcount.certainty.causes import Cause, cause_of, origin_of
from warpcount.certainty.ranges import BLANK, doubt_behind
from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed, inputs_of
from warpcount.dataflow.slicing import Node, Place, Slicer
from warpcount.ir.forms import Form
from warpcount.ir.operations import Atomic, Load, Mark, Sample, Store
from warpcount.ir.spaces import Space
from warpcount.ir.values import Value
from warpcount.results.launch import Doubt

CAUSE_OF_MARK = {
    Mark.INEXACT: Cause.INEXACT,
    Mark.UNREPEATABLE: Cause.CLOCK,
    Mark.ATOMIC_RESULT: Cause.ATOMIC,
    Mark.UNMODELLED: Cause.UNMODELLED,
}


INHERITED = (Cause.INEXACT_DATA, Cause.VARYING_DATA)
"""The causes whose origin lies before the launch."""
OF_ORDER = {Cause.RACE, Cause.ATOMIC}


class Stray(NamedTuple):
    """A read that lay just outside its buffer."""

    site: int
    what: str


class Evidence(NamedTuple):
    """What one launch showed."""

    ran: NDArray[np.bool_]
    """By instruction."""
    findings: tuple[int, ...]
    """The taints that reached a branch, each as `taint << 32 | site of the branch`."""
    tainted: Mapping[int, int]
    """By instruction, the worst taint of what it read or stored: from before the launch, or of a hazard in it."""
    stray: Stray | None = None
    is_settled: bool = False
    """It leaves the same memory in any order."""
    work_finding: int = 0
    """The worst of the findings, and of others like them, that is not at a wait's own branch."""

    def as_question(self) -> Hashable:
        """All that `Influence` takes from it. An inherited taint has another number in another run."""
        taints = [doubt_behind(taint) if cause_of(taint) in INHERITED else taint for taint in self.tainted.values()]
        return np.packbits(self.ran).tobytes(), tuple(self.tainted), tuple(taints), self.is_settled


def doubt_at(cause: Cause, origin: Instruction, consequence: str = "") -> Doubt:
    return verdict.doubt(cause.varies, f"{cause.wording.format(origin=origin.place)}{consequence}.", origin.address)


def causes_in(node: Node) -> frozenset[Cause]:
    """Those that arise in this very value."""
    return _causes_of(node.value) if isinstance(node, Computed) else frozenset()


@cache
def _causes_of(value: Value) -> frozenset[Cause]:
    if isinstance(value.op, Atomic):
        return frozenset(() if value.op.commutes else [Cause.ATOMIC])
    inputs = inputs_of(value)
    races = [Cause.RACE for read in inputs.reads if isinstance(read.op, Load) and read.op.is_volatile]
    return frozenset([*races, *(CAUSE_OF_MARK[mark] for mark in inputs.marks)])


def causes_in_code(slicer: Slicer) -> set[Cause]:
    """All that arise anywhere in a kernel. Most have none, which shows without slicing."""
    return set[Cause]().union(*map(_causes_of_form, {step.form for step in slicer.steps}))


@cache
def _causes_of_form(form: Form) -> frozenset[Cause]:
    return frozenset[Cause]().union(*map(_causes_of, (*form.values, form.guard)))


def may_be_tainted(slicer: Slicer, node: Node) -> bool:
    """Even if all memory is clean as the launch begins."""
    if isinstance(node, Place):
        return node.space in (Space.SHARED, Space.LOCAL) or bool(slicer.sources(node))
    fetches = isinstance(node, Computed) and any(isinstance(read.op, Sample) for read in inputs_of(node.value).reads)
    return fetches or bool(causes_in(node))


class Influence:
    """Which of some values rest on a doubtful one."""

    def __init__(self, slicer: Slicer, roots: list[Computed]) -> None:
        self._slicer, self._roots, self._sites = slicer, roots, slicer.dependences.sites
        self._nodes = slicer.closure(roots)
        self._own: list[tuple[int, Computed, frozenset[Cause]]] = []
        self._readers: dict[int, list[Computed]] = defaultdict(list)
        for node in sorted((node for node in self._nodes if isinstance(node, Computed)), key=lambda node: node.step):
            if causes := causes_in(node):
                self._own.append((self._sites[node.step], node, causes))
            if isinstance(node.value.op, Store) or slicer.reads_memory(node) or slicer.constant_operands(node):
                self._readers[self._sites[node.step]].append(node)
        self._reached: dict[tuple[Computed, ...], list[Computed]] = {}

    @property
    def has_own_causes(self) -> bool:
        return bool(self._own)

    def doubts(self, evidence: Evidence) -> dict[Computed, Doubt]:
        """For each root that ran and is doubtful, the worst reason."""
        groups: dict[bool | int, tuple[Doubt, list[Computed]]] = {}
        for site, taint in evidence.tainted.items():
            if site in self._readers:
                if taint not in groups:
                    groups[taint] = self._doubt_of_read(site, taint), []
                groups[taint][1].extend(self._readers[site])
        for site, node, own in self._own:
            if evidence.ran[site] and (causes := own - OF_ORDER if evidence.is_settled else own):
                varies = max(causes).varies
                if varies not in groups:
                    groups[varies] = self._doubt_at(site, varies), []
                groups[varies][1].append(node)
        found: dict[Computed, Doubt] = {}
        for doubt, origins in groups.values():
            for root in self._resting_on(tuple(origins)):
                if evidence.ran[self._sites[root.step]]:
                    found[root] = verdict.worst([found.get(root), doubt]) or doubt
        return found

    def _resting_on(self, origins: tuple[Computed, ...]) -> list[Computed]:
        if origins not in self._reached:
            reached = self._slicer.resting_on(set(origins).__contains__, self._nodes)
            self._reached[origins] = [root for root in self._roots if root in reached]
        return self._reached[origins]

    def _doubt_at(self, site: int, varies: bool) -> Doubt:
        instruction = self._slicer.dependences.code.instructions[site]
        how = "can move from run to run" if varies else "is only close to the hardware's"
        return verdict.doubt(varies, f"The result of {instruction.place} {how}.", instruction.address)

    def _doubt_of_read(self, site: int, taint: int) -> Doubt:
        instructions = self._slicer.dependences.code.instructions
        if taint == BLANK:
            return doubt_at(Cause.UNWRITTEN, instructions[site])
        if cause_of(taint) in INHERITED:
            return doubt_behind(taint)
        return doubt_at(cause_of(taint), instructions[origin_of(taint)])
