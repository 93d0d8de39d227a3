"""Carries doubt from a launch to the memory that it wrote, and so to later launches.

A doubtful value taints the bytes that it was stored in, and a trusted one cleans them. If the address or the path is
doubtful, a GPU could have written other bytes, so all of each array that the write can reach is tainted.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.assessment import Assessor, describe
from warpcount.certainty.causes import Cause, cause_of
from warpcount.certainty.footprints import Part
from warpcount.certainty.influence import INHERITED, Evidence, Influence, causes_in_code, doubt_at
from warpcount.certainty.ranges import BLANK, ByteTaints, taint_for
from warpcount.certainty.verdict import doubt
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.memos import Memo, remembered
from warpcount.dataflow.slicing import Slicer
from warpcount.ir.operations import Access
from warpcount.ir.spaces import Space
from warpcount.native.layout.memory import MAX_WRITER
from warpcount.results.launch import Doubt


class Written(NamedTuple):
    """An allocation that a launch wrote."""

    taints: ByteTaints
    runs: NDArray[np.int64] | None
    """Rows of start, end and writer, or None where the writes were not logged."""
    arrays: list[Part]
    """Those that it wrote in, whole. In most programs the allocation is the only one."""


def writer_numbers(slicer: Slicer) -> NDArray[np.uint8]:
    """By instruction, the number under which its writes are logged. In a very long kernel several share one."""
    numbers = np.zeros(len(slicer.dependences.code.instructions), np.uint8)
    sites = sorted({slicer.dependences.sites[access.step] for access in _global_writers(slicer)})
    numbers[:] = MAX_WRITER
    numbers[sites] = np.arange(len(sites)) % (MAX_WRITER - 1) + 1
    return numbers


class _DoubtedWriter(NamedTuple):
    number: int
    doubt: Doubt | None
    buffers: list[int | None]
    """Those that it could write anywhere in, since its address is doubtful too."""


class Inheritance:
    def __init__(self, memo: Memo, assessor: Assessor) -> None:
        self.memo, self._assessor = memo, assessor

    @remembered
    def may_taint_outputs(self) -> bool:
        """Even if all that it reads is clean."""
        return bool(causes_in_code(self.memo.slicer)) and self._influence.has_own_causes

    def pass_on(self, evidence: Evidence, written: Sequence[Written], named: Sequence[Part]) -> None:
        """`named` are the arrays that the launch has pointers to, by their numbers in its places."""
        by_writer = np.zeros(MAX_WRITER + 1, np.int64)
        anywhere: list[tuple[int | None, int]] = []
        if evidence.tainted or self.may_taint_outputs:
            for writer in self.memo.answer(("writers", evidence.as_question()), lambda: self._doubted(evidence)):
                taint = taint_for(writer.doubt)
                by_writer[writer.number] = max(by_writer[writer.number], taint)
                anywhere += [(buffer, taint) for buffer in writer.buffers]
        if of_path := self._taint_of_path(evidence):
            anywhere += [(buffer, of_path) for buffer in self._written_buffers]
        for taints, runs, _ in written:
            if runs is None:
                taints.worsen(int(by_writer.max()))
            elif len(runs) == 1:
                start, end, number = runs[0].tolist()
                taints.set(start, end, int(by_writer[number]))
            elif len(runs):
                taints.overwrite(runs[:, 0], runs[:, 1], by_writer[runs[:, 2]])
        spoiled: dict[Part, int] = {}
        for buffer, taint in dict.fromkeys(anywhere):
            for array in _reached(buffer, written, named):
                spoiled[array] = max(taint, spoiled.get(array, 0))
        for array, taint in spoiled.items():
            array.worsen(taint)

    def taint_of_any_value(self, evidence: Evidence) -> int:
        """For what the launch passes to a function of the driver's, whose arguments no slice follows."""
        return max([self._taint_of_path(evidence), *map(taint_for, self._influence_on_all.doubts(evidence).values())])

    def _doubted(self, evidence: Evidence) -> list[_DoubtedWriter]:
        doubts, slicer = self._influence.doubts(evidence), self.memo.slicer
        found = []
        for writer, address in self._writers.items() if doubts else ():
            buffers = self._buffers_of([writer]) if any(part in doubts for part in address) else []
            if writer in doubts or buffers:
                number = self._numbers[slicer.dependences.sites[writer.step]]
                found.append(_DoubtedWriter(number, doubts.get(writer), buffers))
        return found

    @remembered
    def _written_buffers(self) -> list[int | None]:
        return self._buffers_of(self._writers)

    def _buffers_of(self, writers: Iterable[Computed]) -> list[int | None]:
        places = (place for writer in writers for place in self.memo.slicer.places_of(writer))
        return list(dict.fromkeys(place.buffer for place in places if place.space == Space.GLOBAL))

    @cached_property
    def _influence_on_all(self) -> Influence:
        steps = enumerate(self.memo.slicer.steps)
        return Influence(
            self.memo.slicer, [Computed(at, write.value) for at, step in steps for write in step.form.writes]
        )

    def _taint_of_path(self, evidence: Evidence) -> int:
        """It names the first cause alone, so that reasons do not grow from launch to launch."""
        instructions, taints = self.memo.code.instructions, [0]
        for finding in evidence.findings:
            if cause_of(finding >> 32) in INHERITED:
                taints.append(finding >> 32)
            elif cause_of(finding >> 32) is not Cause.RECONVERGENCE:  # which changes a count, but no result
                taints.append(taint_for(describe(finding, instructions)))
        if evidence.is_settled:  # the taints of order were the worst at its branches, and hid any others
            taints += map(
                taint_for, self.memo.answer(("path", evidence.as_question()), lambda: self._on_path(evidence))
            )
        if constant := self._assessor.steering_constant(evidence):
            taints.append(constant[1])
        if evidence.stray and self._assessor.stray_steers(evidence):
            taints.append(taint_for(doubt_at(Cause.STRAY_READ, instructions[evidence.stray.site])))
        if max(taints) == BLANK:
            return taint_for(doubt(True, "A kernel chose what to write by memory that nothing wrote."))
        return max(taints)

    def _on_path(self, evidence: Evidence) -> list[Doubt]:
        return list(dict.fromkeys(self._influence_on_path.doubts(evidence).values()))

    @cached_property
    def _writers(self) -> dict[Computed, list[Computed]]:
        """Each with its guard and address."""
        return {writer: self.memo.slicer.address_of(writer) for writer in _global_writers(self.memo.slicer)}

    @cached_property
    def _numbers(self) -> list[int]:
        numbers: list[int] = writer_numbers(self.memo.slicer).tolist()
        return numbers

    @cached_property
    def _influence(self) -> Influence:
        return Influence(
            self.memo.slicer, [part for writer, address in self._writers.items() for part in (writer, *address)]
        )

    @cached_property
    def _influence_on_path(self) -> Influence:
        return Influence(
            self.memo.slicer, [node for node in self.memo.slicer.branch_slice if isinstance(node, Computed)]
        )


def _reached(buffer: int | None, written: Sequence[Written], named: Sequence[Part]) -> list[Part]:
    """A pointer may lie just outside its array, so one that was written and that no pointer names counts too."""
    arrays = [array for each in written for array in each.arrays]
    if buffer is None:
        return arrays
    return [named[buffer], *(array for array in arrays if array.packed and array not in named)]


def _global_writers(slicer: Slicer) -> list[Computed]:
    writers = (writer for place, some in slicer.writers.items() if place.space == Space.GLOBAL for writer in some)
    return [writer for writer in dict.fromkeys(writers) if isinstance(writer.value.op, Access)]
