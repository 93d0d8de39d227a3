"""What a launch cannot know: unknown arguments, missing constants and unmodelled results."""

from functools import cache, cached_property
from typing import NamedTuple, Protocol

from warpcount.certainty import verdict
from warpcount.certainty.causes import NO_VALUE, Cause
from warpcount.certainty.ranges import ByteTaints, taint_for
from warpcount.dataflow.dependence import Computed, Merged, inputs_of
from warpcount.dataflow.slicing import Node, Place, Slicer, marks_of
from warpcount.gpus.driver_constants import Field
from warpcount.ir.forms import Form
from warpcount.ir.operations import Mark, Register
from warpcount.ir.spaces import Space
from warpcount.ir.values import BOOL
from warpcount.isa.decoder import RegisterName
from warpcount.isa.syntax import Constant


class Banks(Protocol):
    """A kernel's constant banks."""

    def has(self, bank: int) -> bool: ...
    def is_missing(self, constant: Constant, parameter_bytes: int) -> bool: ...
    def starts_of(self, *fields: Field) -> set[Constant]: ...


class Arguments(NamedTuple):
    """What is known of a launch's arguments. Buffers are numbered in the order of their first pointers."""

    size: int
    """In bytes."""
    pointers: tuple[tuple[Constant, int], ...]
    """The high word of each pointer in a constant bank, and its buffer."""
    unknown: tuple[tuple[range, int], ...]
    """The bytes of bank 0 that hold each unknown argument, and its number."""
    unknown_buffers: frozenset[int]
    handles: tuple[tuple[Constant, int], ...] = ()
    """Each texture or surface object among them, and its buffer."""

    @property
    def parameter_taint(self) -> int:
        """What a load from bank 0 at a computed offset carries."""
        return Cause.UNKNOWN.at(self.unknown[0][1]) if self.unknown else 0


class Unknowns:
    def __init__(self, slicer: Slicer, banks: Banks, arguments: Arguments) -> None:
        self.slicer, self.banks, self.arguments = slicer, banks, arguments

    def is_missing(self, constant: Constant) -> bool:
        return self.banks.is_missing(constant, self.arguments.size)

    def taint_of(self, constant: Constant, site: int = 0) -> int:
        for given, argument in self.arguments.unknown:
            if not constant.bank and constant.offset in given:
                return Cause.UNKNOWN.at(argument)
        return Cause.UNMODELLED.at(site) if self.is_missing(constant) else 0

    def refusal(self, index: int) -> str:
        """What keeps a step from being executed, if anything."""
        step = self.slicer.steps[index]
        if index not in self._suspects and not step.form.accesses:
            return step.form.refusal
        missing = (
            f"constant c[{c.bank:#x}][{c.offset:#x}]"
            for c in step.fillings
            if isinstance(c, Constant) and self.is_missing(c)
        )
        banks = {bank for access in step.form.accesses for bank in self.slicer.indexed_banks(Computed(index, access))}
        absent = (f"constant bank {bank}" for bank in banks if bank and not self.banks.has(bank))
        return step.form.refusal or next(missing, "") or next(absent, "")

    def steps_without_addresses(self, accesses: list[Computed]) -> set[int]:
        """Those of the accesses whose address or guard is made up."""
        slicer = self.slicer
        nodes = slicer.closure(part for access in accesses for part in slicer.address_of(access))
        unknown = slicer.resting_on(self._makes_up_addresses, nodes)
        by_argument = slicer.resting_on(self.is_made_up, nodes)

        def is_made_up(access: Computed) -> bool:
            guard, *address = slicer.address_of(access)
            places = slicer.places_of(access)
            if len(places) > 1 or places[0].buffer not in self.arguments.unknown_buffers:
                return any(part in by_argument for part in (guard, *address))
            # Beside its predicates, the lanes of a partial copy rest on its pointer's alignment.
            reads = inputs_of(guard.value).registers
            predicates = (slicer.dependences.origin(access.step, read) for read in reads if read.type is BOOL)
            return any(part in unknown for part in (guard, *address)) or not by_argument.isdisjoint(predicates)

        return {access.step for access in accesses if is_made_up(access)}

    def is_made_up(self, node: Node) -> bool:
        if isinstance(node, Merged) or (isinstance(node, Computed) and node.step not in self._suspects):
            return False
        return self._makes_up_addresses(node) or any(self.taint_of(c) >= NO_VALUE for c in self.slicer.constants(node))

    @cached_property
    def _suspects(self) -> set[int]:
        """The steps in which a value may be made up. Most kernels have none."""
        reads_unknowns = bool(self.arguments.unknown) or self.slicer.parameters.has_pointer
        return {
            index
            for index, (form, fillings, _) in enumerate(self.slicer.steps)
            if _is_unmodelled(form)
            or (reads_unknowns and form.accesses)
            or any(isinstance(filling, Constant) and self.taint_of(filling) for filling in fillings)
        }

    def _makes_up_addresses(self, node: Node) -> bool:
        """The same, but for an unknown pointer, whose alignment is all that matters to the memory counters."""
        if isinstance(node, Place):
            if node.space == Space.CONSTANT:
                return False
            buffers = self.arguments.unknown_buffers
            is_any_reachable = bool(buffers or (self.arguments.unknown and self.slicer.parameters.has_pointer))
            return node.space == Space.GLOBAL and (node.buffer in buffers or (node.buffer is None and is_any_reachable))
        pointers = self._unknown_pointers
        unknown = (c for c in self.slicer.constants(node) if self.taint_of(c) >= NO_VALUE)
        return (
            Mark.UNMODELLED in marks_of(node)
            or (bool(self.arguments.unknown) and 0 in self.slicer.indexed_banks(node))
            or any(c not in pointers for c in unknown)
        )

    @cached_property
    def _unknown_pointers(self) -> set[Constant]:
        if not self.arguments.unknown_buffers:
            return set()
        alone = {p[0].buffer for p in (self.slicer.places_of(a) for a in self.slicer.accesses) if len(p) == 1}
        highs = [word for word, buffer in self.arguments.pointers if buffer in self.arguments.unknown_buffers & alone]
        return {Constant(word.bank, word.offset - back) for word in highs for back in (0, 4)}


@cache
def _is_unmodelled(form: Form) -> bool:
    return any(Mark.UNMODELLED in inputs_of(value).marks for value in (*form.roots(), form.guard))


def unset_registers(slicer: Slicer) -> dict[RegisterName, int]:
    """The taint of each register whose value from before the kernel may reach a branch.

    Compilers leave registers half set where the rest cannot matter, so in a cubin only one that nothing sets counts.
    """
    dependences, entry = slicer.dependences, slicer.dependences.flow.blocks[0]
    unset = {
        n.register for n in slicer.branch_slice if isinstance(n, Merged) and n.block is entry and n.register[0] != "SR"
    }
    if unset and dependences.code.data is not None:
        unset -= {step.register(write.target) for step in slicer.steps for write in step.form.writes}
    taints: dict[RegisterName, int] = {}
    for site, step in zip(dependences.sites, slicer.steps, strict=True) if unset else ():
        for register in unset.intersection(step.register(v) for v in step.form.values if isinstance(v.op, Register)):
            taints.setdefault(register, Cause.UNSET_REGISTER.at(site))
    return taints


def driver_taints(banks: Banks) -> ByteTaints:
    """Of the start of bank 0."""
    (grid_id,) = banks.starts_of(Field.GRID_ID)
    taints, reason = ByteTaints(grid_id.offset + 8), "%gridid counts all the launches of a context, the driver's too."
    taints.set(grid_id.offset, taints.size, taint_for(verdict.doubt(True, reason)))
    return taints
