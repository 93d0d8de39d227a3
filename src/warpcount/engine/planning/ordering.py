"""Whether the order of blocks could change a count or a result, and how blocks could come to see each other."""

from typing import NamedTuple

from warpcount.dataflow.dependence import Computed, inputs_of
from warpcount.dataflow.slicing import Node, Place, Slicer, places_in
from warpcount.ir.operations import Atomic, Load, Mark, Store
from warpcount.ir.spaces import Space
from warpcount.isa.decoder import RegisterName
from warpcount.native.layout.speculation import MAX_JOURNAL_ROWS, Use


class Uses(NamedTuple):
    """What an instruction claims if its launch speculates. A store always claims its bytes for itself."""

    of_loads: int = 0
    of_atomics: int = 0
    registers: tuple[RegisterName, ...] = ()
    """Those that a deferred atomic reads."""


def order_changes_counts(slicer: Slicer, needed: set[Node]) -> bool:
    return any(_is_written_global(slicer, place) for place in places_in(needed))


def order_changes_results(slicer: Slicer) -> bool:
    """A thread that loads and stores through one address is taken to own that element."""
    accesses = [a for a in slicer.accesses if any(place.space == Space.GLOBAL for place in slicer.places_of(a))]
    own_elements = {_element(slicer, access) for access in accesses if isinstance(access.value.op, Store)}
    return any(_sees_other_blocks(slicer, access, own_elements) for access in accesses)


def uses_of(slicer: Slicer, accesses: list[Computed], tracked: set[int], may_defer: bool) -> dict[int, Uses]:
    """By instruction, for the accesses that run."""
    sites, found = slicer.dependences.sites, dict[int, Uses]()
    shared = [a for a in accesses if any(_is_written_global(slicer, place) for place in slicer.places_of(a))]
    atomics = {access: access.value.op for access in shared if isinstance(access.value.op, Atomic)}
    blind = {a: op for a, op in atomics.items() if a.step not in tracked and not _gives_old_value(slicer, a)}
    all_commute = len({op.kind for op in blind.values()}) == 1 and all(map(_is_made_at_once, blind.values()))
    for access in shared:
        uses = found.get(sites[access.step], Uses())
        if isinstance(access.value.op, Load):
            uses = uses._replace(of_loads=Use.READ)
        elif access in blind and all_commute:
            uses = uses._replace(of_atomics=uses.of_atomics | Use.UPDATE)
        elif access in blind and may_defer and (registers := _registers_to_defer(slicer, access)):
            uses = Uses(of_atomics=Use.DEFERRED, registers=registers)
        elif access in atomics:
            uses = uses._replace(of_atomics=Use.WRITE)
        found[sites[access.step]] = uses
    return found


def _registers_to_defer(slicer: Slicer, atomic: Computed) -> tuple[RegisterName, ...]:
    """None unless the atomic is all that its instruction does, and is sure to be in global memory."""
    step, sites = slicer.steps[atomic.step], slicer.dependences.sites
    is_only_step = sites[max(atomic.step - 1, 0) : atomic.step + 2].count(sites[atomic.step]) == 1
    is_alone = is_only_step and len(step.form.effects) == len(step.form.accesses) == 1 and not step.form.writes
    registers = tuple(dict.fromkeys(map(step.register, step.form.registers)))
    suits = is_alone and atomic.value.access.space is Space.GLOBAL and len(registers) <= MAX_JOURNAL_ROWS
    return registers if suits else ()


def _is_made_at_once(atomic: Atomic) -> bool:
    """Whether threads of the host can make it side by side, with one result."""
    return atomic.commutes and atomic.size in (4, 8)


def _gives_old_value(slicer: Slicer, atomic: Computed) -> bool:
    return any(Mark.ATOMIC_RESULT in inputs_of(write.value).marks for write in slicer.steps[atomic.step].form.writes)


def _is_written_global(slicer: Slicer, place: Place) -> bool:
    return place.space == Space.GLOBAL and bool(slicer.sources(place))


def _element(slicer: Slicer, access: Computed) -> tuple[object, ...]:
    """Equal for accesses that compute their address from the same values."""
    parts = slicer.address_of(access)[1:]
    step = slicer.steps[access.step]
    numbers = [step.fillings[slot] for part in parts for slot in inputs_of(part.value).slots]
    return (*(source for part in parts for source in slicer.dependences.sources(part)), *numbers)


def _sees_other_blocks(slicer: Slicer, access: Computed, own_elements: set[tuple[object, ...]]) -> bool:
    match access.value.op:
        case Atomic() as atomic:
            return not _is_made_at_once(atomic) or _gives_old_value(slicer, access)
        case Load(is_volatile=is_volatile) if is_volatile or _element(slicer, access) not in own_elements:
            return any(_is_written_global(slicer, place) for place in slicer.places_of(access))
    return False
