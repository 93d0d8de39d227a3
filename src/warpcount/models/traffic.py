"""Sectors and wavefronts, from the event stream. This picks each instruction's rule for traffic.c to apply."""

import ctypes
from collections.abc import Iterator, Sequence

from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Dependences, profiler_ignores_guard
from warpcount.engine.planning.observers import Interest, Observer
from warpcount.ir.forms import Form
from warpcount.ir.operations import Access, Atomic
from warpcount.ir.spaces import Space
from warpcount.native.layout.models import Sharing, Traffic, TrafficRule
from warpcount.results.launch import Row

_COLUMNS = {
    Traffic.SECTORS: "memory_l2_theoretical_sectors_global",
    Traffic.IDEAL_SECTORS: "memory_l2_theoretical_sectors_global_ideal",
    Traffic.WAVEFRONTS: "memory_l1_wavefronts_shared",
    Traffic.IDEAL_WAVEFRONTS: "memory_l1_wavefronts_shared_ideal",
}
_SPACES = (Space.GLOBAL, Space.SHARED, Space.GENERIC)
_BULK_COPIES = ("UBLKCP", "UBLKRED", "UTMALDG", "UTMASTG", "UTMAREDG", "STAS", "REDAS")
_UNMODELLED_UNITS = (*_BULK_COPIES, "TEX", "TLD", "TLD4", "TXD", "SULD", "SUST", "SURED")
_OTHER_UNITS = (*_UNMODELLED_UNITS, "SYNCS", "SYNCSU", "USYNCS", "ARRIVES")
_SECTOR, _BANK_ROW = 32, 128
_WAVEFRONTS_FOR_A = 16


class TrafficModel(Observer):
    symbol = "observe_traffic"
    only_counts = True
    columns = tuple(_COLUMNS[counter] for counter in Traffic)

    def __init__(self, dependences: Dependences) -> None:
        self._dependences = dependences
        self._rules = (TrafficRule * len(dependences.code.instructions))()
        self._interests: dict[int, Interest] = {}
        for index, (site, step) in enumerate(zip(dependences.sites, dependences.steps, strict=True)):
            instruction = dependences.code.instructions[site]
            is_first_step = not index or dependences.sites[index - 1] != site
            reaches_memory = any(access.access.space in _SPACES for access in step.form.accesses)
            if is_first_step and reaches_memory and instruction.opcode not in _OTHER_UNITS:
                rule = self._rules[site] = _rule(instruction, step.form)
                self._interests[index] = Interest.INSTRUCTION if rule.operand_wavefronts else Interest.ACCESSES

    @property
    def context(self) -> int:
        return ctypes.addressof(self._rules)

    def interest(self, step: int) -> Interest:
        return self._interests.get(step, Interest.NONE)

    def period(self, step: int, access: Access) -> int:
        """A copy's wavefronts also depend on where its source lies in a cache line."""
        is_copy = self._rules[self._dependences.sites[step]].is_copy
        return _SECTOR if access.space == Space.GLOBAL and not is_copy else _BANK_ROW

    def notes(self, rows: Sequence[Row]) -> Iterator[str]:
        pairs = list(zip(self._dependences.code.instructions, rows, self._rules, strict=True))
        ran = (one for one, row, _ in pairs if row.thread_inst_executed_true != 0)
        if unseen := next((one for one in ran if one.opcode.startswith(_UNMODELLED_UNITS)), None):
            yield (
                "Sectors and wavefronts leave out bulk copies, textures and surfaces, whose traffic is not modelled. "
                f"The first is {unseen.place}."
            )
        opcodes = {one.opcode for one, row, _ in pairs if row.thread_inst_executed_true != 0}
        if "UCGABAR_WAIT" in opcodes and opcodes & {"LD", "ST", "ATOM"}:
            yield "An access to another block's shared memory counts as one to the block's own, which is not checked."
        for one, row, rule in pairs:
            if rule.ignores_guard and row.thread_inst_executed_true not in (None, row.thread_inst_executed):
                yield f"As in Nsight Compute, the traffic of {one.place} includes the lanes that skip it."
                break


def _rule(instruction: Instruction, form: Form) -> TrafficRule:
    opcode, modifiers = instruction.opcode, set(instruction.modifiers)
    if opcode == "LDGSTS":
        return TrafficRule(
            is_copy=True,
            bypasses_l1="BYPASS" in modifiers,
            is_partial="ZFILL" in modifiers,
            ignores_guard=profiler_ignores_guard(instruction),
        )
    if opcode.endswith("GMMA"):  # a column of B has 32 bytes; B takes two loads here, and any others are of A
        is_sparse = "SP" in modifiers  # which doubles both
        columns, loads = int(instruction.modifiers[is_sparse].split("x")[1]), 2 << is_sparse
        return TrafficRule(operand_wavefronts=columns * loads // 8 + _WAVEFRONTS_FOR_A * (len(form.accesses) > loads))
    if any(isinstance(access.op, Atomic) for access in form.accesses) and "POPC" not in modifiers:
        sharing = Sharing.QUEUE
    else:
        sharing = Sharing.BROADCAST_AND_PAIR if opcode in ("LDS", "LD") else Sharing.BROADCAST
    on_integers = opcode == "ATOM" and not modifiers & {"CAST", "RN"}
    return TrafficRule(sharing, passes=2 if modifiers & {"CAS", "CAST"} else 1, counts_refused_lanes=on_integers)
