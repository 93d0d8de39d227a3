"""Accesses that look like races, and that the code around them shows to be none."""

from collections.abc import Callable, Container, Iterator

from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed, Dependences, Merged, inputs_of
from warpcount.dataflow.flow import FlowGraph, reachable
from warpcount.ir.operations import Load
from warpcount.isa.syntax import parse_operand

_CHOICES = ("SEL", "FSEL", "MOV", "IMAD.MOV")


def first_guesses(dependences: Dependences) -> Iterator[int]:
    """The loads that give a compare-and-swap the value to expect. It fails if they were stale."""
    for step, instruction in _steps(dependences):
        if instruction.opcode.startswith("ATOM") and {"CAS", "CAST"} & set(instruction.modifiers):
            yield from _loads_behind(dependences, step, instruction.operands[-2], lambda one: True)


def write_backs(dependences: Dependences) -> Iterator[int]:
    """The stores of `x = c ? y : x`. Where one leaves the value as it was, it has not written."""
    instructions = dependences.code.instructions
    for step, store in _steps(dependences):
        if store.opcode in ("STS", "STG", "ST"):
            loads = _loads_behind(dependences, step, store.operands[-1], lambda one: one.mnemonic.startswith(_CHOICES))
            if any(store.operands[0] in instructions[load].operands for load in loads):
                yield dependences.sites[step]


def after_fences(flow: FlowGraph, accesses: Container[int]) -> Iterator[int]:
    """The first access after each. A write there is how a release to shared memory is compiled."""
    for block in flow.blocks:
        is_fenced = False
        for site in block.sites:
            if is_fenced and site in accesses:
                yield site
            opcode = flow.instructions[site].opcode
            is_fenced = opcode == "MEMBAR" or (is_fenced and site not in accesses and opcode != "BAR")


def _steps(dependences: Dependences) -> Iterator[tuple[int, Instruction]]:
    return enumerate(map(dependences.code.instructions.__getitem__, dependences.sites))


def _loads_behind(
    dependences: Dependences, step: int, operand: str, passes_on: Callable[[Instruction], bool]
) -> set[int]:
    """Those whose values reach an operand through registers, by way of such instructions."""

    def sources(node: Computed | Merged) -> list[Computed | Merged]:
        if isinstance(node, Computed):
            instruction = dependences.code.instructions[dependences.sites[node.step]]
            if inputs_of(node.value).reads or not passes_on(instruction):
                return []
        return dependences.sources(node)

    user, register = dependences.steps[step], ("R", parse_operand(operand).data[0])
    origins = (dependences.origin(step, read) for read in user.form.registers if user.register(read) == register)
    values = (node for node in reachable(origins, sources) if isinstance(node, Computed))
    loads = (node for node in values if any(isinstance(read.op, Load) for read in inputs_of(node.value).reads))
    return {dependences.sites[node.step] for node in loads}
