"""Says why a figure has no value, or what it leaves out."""

from collections.abc import Iterator, Sequence

from warpcount.certainty.assumptions import assumption
from warpcount.certainty.causes import Cause, cause_of, origin_of
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.slicing import Node, Place
from warpcount.engine.planning.plan import Plan
from warpcount.engine.summary.descriptors import Products
from warpcount.engine.summary.operations import has_unknown_shape
from warpcount.isa.syntax import Constant
from warpcount.results.launch import Row
from warpcount.results.words import listed


def gaps_in(plan: Plan, rows: Sequence[Row], products: Products) -> Iterator[str]:
    def some(found: list[int]) -> str:
        return plan.code.instructions[found[0]].place + f" and of {len(found) - 1} more" * (len(found) > 1)

    if sites := sorted(site for site in plan.unobservable_sites if rows[site].inst_executed):
        steps = {step for step in plan.unobservable if rows[plan.dependences.sites[step]].inst_executed}
        yield (
            f"Sectors and wavefronts have no total: the address or guard of {some(sites)} "
            f"rests on {unknown_behind(plan, steps)}"
        )
    if plan.observer:
        yield from plan.observer.notes(rows)
    matrix_rows = ((site, row) for site, row in enumerate(rows) if row.opcode.endswith("MMA"))
    if shapeless := [site for site, row in matrix_rows if has_unknown_shape(row, products)]:
        yield f"Tensor operations have no total: the code does not state the matrix sizes of {some(shapeless)}."


def assumptions_of(plan: Plan) -> Iterator[str]:
    """What a predicted time assumes of unknown data."""
    instructions = plan.dependences.code.instructions
    if plan.dependences.assumed:
        yield assumption([instructions[site] for site in plan.dependences.assumed])
    if plan.assumed_guards:
        first = instructions[plan.dependences.sites[min(plan.assumed_guards)]]
        yield f"Arithmetic whose predicate rests on unknown data, such as {first.place}, is timed as if that held."


def unknown_behind(plan: Plan, steps: set[int]) -> str:
    """What the addresses or guards of these steps rest on, as the end of a sentence."""
    slicer = plan.slicer
    roots = [part for access in slicer.accesses if access.step in steps for part in slicer.address_of(access)]
    roots += [guard for guard in slicer.guards if guard.step in steps]
    origins = [node for node in slicer.closure(roots) if plan.unknowns.is_made_up(node)]
    contents = sorted({argument for node in origins for argument in _buffers_read(plan, node)})
    given = {argument for node in origins for argument in _arguments_in(plan, slicer.constants(node))}
    pointers = _arguments_in(plan, [word for word, _ in plan.signature.arguments.pointers])
    if numbers := sorted({*contents, *(given - pointers)}) or sorted(given):
        names = listed([str(number) for number in numbers])
        if len(numbers) > 1:
            return f"arguments {names}, which are unknown. Give them."
        return f"argument {names}, which is unknown. Give it."
    if sources := [plan.dependences.sites[node.step] for node in origins if isinstance(node, Computed)]:
        return f"{plan.dependences.code.instructions[min(sources)].place}, whose result cannot be computed."
    return "memory whose contents are unknown."


def _buffers_read(plan: Plan, node: Node) -> set[int]:
    """The unknown arguments whose contents a place may be."""
    if not isinstance(node, Place):
        return set()
    pointers = plan.signature.arguments.pointers
    return _arguments_in(plan, [word for word, buffer in pointers if node.buffer in (None, buffer)])


def _arguments_in(plan: Plan, constants: list[Constant]) -> set[int]:
    taints = [plan.unknowns.taint_of(constant) for constant in constants]
    return {origin_of(taint) for taint in taints if taint and cause_of(taint) is Cause.UNKNOWN}
