"""Launches that need no second check, since their threads would touch the same bytes in the same order."""

from collections.abc import Hashable

from warpcount.dataflow.dependence import Computed
from warpcount.engine.inputs.image import VARIABLE_BANK
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import AddressSpace
from warpcount.engine.launch.repeats import state_of
from warpcount.engine.planning.plan import Plan

_MOST_KEPT = 4096
_WORD = 0xFFFFFFFF


class CheckedLaunches:
    """Of one kernel. They are forgotten when an allocation comes or goes, or its unwritten bytes change."""

    def __init__(self, memory: AddressSpace, plan: Plan) -> None:
        self._memory, self._mask = memory, _deciding_parameters(plan)
        self._states: dict[Hashable, tuple[int, int]] = {}

    def state(self) -> tuple[int, int]:
        return state_of(self._memory)

    def add(self, launch: Launch, state_before: tuple[int, int]) -> None:
        if len(self._states) == _MOST_KEPT:
            self._states.clear()
        if self._mask is not None:
            self._states[self._key(launch, launch.parameters)] = state_before

    def has(self, launch: Launch, parameters: bytes) -> bool:
        return self._states.get(self._key(launch, parameters)) == self.state()

    def _key(self, launch: Launch, parameters: bytes) -> Hashable:
        return launch[:3], launch.cluster, int.from_bytes(parameters, "little") & (self._mask or 0)


def _deciding_parameters(plan: Plan) -> int | None:
    """A mask of the bits that can reach an address or a branch. None if data in memory can too."""
    if plan.addresses_rest_on_data:
        return None
    slicer, base, mask = plan.slicer, plan.banks.parameter_base, 0
    nodes = slicer.closure(part for access in slicer.accesses for part in slicer.address_of(access))
    for node in nodes | slicer.branch_slice:
        constants = slicer.constants(node)
        if isinstance(node, Computed) and (
            slicer.indexed_banks(node) or any(one.bank == VARIABLE_BANK for one in constants)
        ):
            return None
        for offset in (one.offset - base for one in constants if not one.bank and one.offset >= base):
            mask |= _WORD << 8 * offset
    return mask
