"""Basic blocks and loops, for SASS of any generation."""

import re
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import filterfalse, pairwise
from typing import TypeVar

from warpcount.code.model import Instruction, KernelCode

N = TypeVar("N", bound=Hashable)

_JUMPS = {"BRA", "JMP"}
_INDIRECT_JUMPS = {"BRX", "BRXU", "JMX", "JMXU"}
_CALLS = {"CALL", "CAL", "JCAL"}
_ENDS = _JUMPS | _INDIRECT_JUMPS | _CALLS | {"RET", "EXIT"}
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_CONDITION = re.compile(r"!?U?P\d|!U?PT|CC\..*|~?UR(\d+|Z)")


def reachable(starts: Iterable[N], neighbours: Callable[[N], Iterable[N]]) -> set[N]:
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in neighbours(pending.pop()):
            if neighbour not in found:
                found.add(neighbour)
                pending.append(neighbour)
    return found


def post_dominators(successors: Mapping[N, Sequence[N]], end: N) -> dict[N, N]:
    """For each node that can reach the end, the next one through which all its paths there go."""
    predecessors: dict[N, list[N]] = {}
    for node, after in successors.items():
        for successor in after:
            predecessors.setdefault(successor, []).append(node)
    rank: dict[N, int] = {}  # in post-order from the end, so a node's post-dominators rank higher
    path, seen = [(end, iter(predecessors.get(end, ())))], {end}
    while path:
        earlier = next((node for node in path[-1][1] if node not in seen), None)
        if earlier is None:
            rank[path.pop()[0]] = len(rank)
        else:
            seen.add(earlier)
            path.append((earlier, iter(predecessors.get(earlier, ()))))

    def meet(one: N, other: N) -> N:
        while one != other:
            one, other = (found[one], other) if rank[one] < rank[other] else (one, found[other])
        return one

    found = {end: end}
    before: dict[N, N] = {}
    while found != before:
        before = dict(found)
        for node in list(rank)[-2::-1]:
            found[node] = reduce(meet, (successor for successor in successors[node] if successor in found))
    del found[end]
    return found


@dataclass(eq=False)
class Block:
    sites: range
    """Indices into the kernel's instructions."""
    successors: list["Block"] = field(default_factory=list, repr=False)
    """Within its function: a call goes on at the next block."""
    predecessors: list["Block"] = field(default_factory=list, repr=False)
    callees: tuple["Block", ...] = field(default=(), repr=False)


@dataclass(eq=False)
class NaturalLoop:
    header: Block
    blocks: set[Block]
    """Those of inner loops too."""
    depth: int = 0
    """The loops around it."""
    height: int = 0
    """The levels of loops inside it."""


class FlowGraph:
    def __init__(self, code: KernelCode) -> None:
        self.instructions = code.instructions
        self.site_at = {instruction.address: site for site, instruction in enumerate(code.instructions)}
        self._function_starts = {self.site_at[a] for a in code.functions.values() if a in self.site_at}
        leaders = {0, *self._function_starts, len(code.instructions)}
        for site, instruction in enumerate(code.instructions):
            if instruction.opcode in _ENDS:
                leaders.update([site + 1, *self._named_targets(instruction)])
        starts = sorted(leaders)
        self.blocks = [Block(range(start, end)) for start, end in pairwise(starts)]
        self.block_of = [block for block in self.blocks for _ in block.sites]
        self._functions = tuple(self.block_of[site] for site in sorted(self._function_starts) if site)
        self.returns_from: dict[Block, tuple[Block, ...]] = {}
        """The callees of each empty block of `sources` that returns pass through."""
        for block in self.blocks:
            self._connect(block)

    def _named_targets(self, instruction: Instruction) -> list[int]:
        addresses = instruction.targets
        if instruction.opcode in _JUMPS or instruction.opcode in _CALLS:
            first = next(filterfalse(_CONDITION.fullmatch, instruction.operands), "")
            addresses = (int(first, 16),) if _ADDRESS.fullmatch(first) else addresses
        return [self.site_at[address] for address in addresses if address in self.site_at]

    def _connect(self, block: Block) -> None:
        last = self.instructions[block.sites[-1]]
        targets = [self.block_of[site] for site in self._named_targets(last)] if last.opcode in _ENDS else []
        if last.opcode in _CALLS:
            is_external = any(operand.startswith("sym(") for operand in last.operands)
            block.callees = tuple(targets) if targets or is_external else self._functions
        else:
            block.successors = list(targets or (self.blocks if last.opcode in _INDIRECT_JUMPS else ()))
        if _may_fall_through(last) and block.sites.stop < len(self.instructions):
            block.successors.append(self.block_of[block.sites.stop])
        block.successors = list(dict.fromkeys(block.successors))
        for successor in block.successors:
            successor.predecessors.append(block)

    @cached_property
    def sources(self) -> dict[Block, list[Block]]:
        """The blocks that can run just before each one, through calls and returns too.

        Calls with the same callees pass through one empty block, and so do their returns, which keeps the edges few.
        """
        sources = {block: list(block.predecessors) for block in self.blocks}
        calls: dict[tuple[Block, ...], list[Block]] = {}
        for block in self.blocks:
            if block.callees:
                calls.setdefault(block.callees, []).append(block)
        for callees, callers in calls.items():
            entry, back = Block(range(0)), Block(range(0))
            body = reachable(callees, self._in_same_function)
            self.returns_from[back] = callees
            sources[entry] = callers
            sources[back] = [block for block in body if self.instructions[block.sites[-1]].opcode == "RET"]
            for callee in callees:
                sources[callee].append(entry)
            for after in (successor for caller in callers for successor in caller.successors):
                sources[after].append(back)
        return sources

    def always_calls(self, block: Block) -> bool:
        """Whether it ends in a call that has no condition, of a function that it names."""
        last = self.instructions[block.sites[-1]]
        is_plain = not last.guard and len(last.operands) == 1
        return is_plain and not self._function_starts.isdisjoint(self._named_targets(last))

    def reached(self, without: Container[tuple[Block, Block]]) -> set[Block]:
        """From the kernel's start, if these edges are never taken."""
        return reachable(
            self.blocks[:1],
            lambda block: [after for after in (*block.successors, *block.callees) if (block, after) not in without],
        )

    def _in_same_function(self, block: Block) -> list[Block]:
        """Compilers also use CALL as a plain jump."""
        is_jump = len(block.callees) == 1 and block.callees[0].sites.start not in self._function_starts
        return [*block.successors, *block.callees] if is_jump else block.successors

    @cached_property
    def loops(self) -> list[NaturalLoop]:
        """By address. A jump to itself is padding or a trap's end, and no loop."""
        entered, left, latches = self._search()
        loops = []
        for header, ends in latches.items():

            def inside(block: Block, header: Block = header) -> list[Block]:
                earlier = () if block is header else block.predecessors
                return [b for b in earlier if entered[header] <= entered[b] and left[b] <= left[header]]

            blocks = reachable([header, *ends], inside)
            if len(blocks) > 1 or len(header.sites) > 1:
                loops.append(NaturalLoop(header, blocks))
        _nest(loops)
        return sorted(loops, key=lambda loop: (min(block.sites.start for block in loop.blocks), loop.depth))

    def _search(self) -> tuple[dict[Block, int], dict[Block, int], dict[Block, list[Block]]]:
        """Depth first: when each block was entered and left, and the blocks that jump back to it."""
        entered: dict[Block, int] = {}
        left: dict[Block, int] = {}
        latches: dict[Block, list[Block]] = {}
        for root in self.blocks:
            path = [] if root in entered else [(root, iter(root.successors))]
            entered.setdefault(root, len(entered))
            while path:
                block, successors = path[-1]
                successor = next(successors, None)
                if successor is None:
                    left[path.pop()[0]] = len(left)
                elif successor not in entered:
                    entered[successor] = len(entered)
                    path.append((successor, iter(successor.successors)))
                elif successor not in left:
                    latches.setdefault(successor, []).append(block)
        return entered, left, latches


def _may_fall_through(last: Instruction) -> bool:
    if last.opcode not in _ENDS or last.opcode in _CALLS or last.guard not in ("", "PT"):
        return True
    if last.opcode in _INDIRECT_JUMPS:
        return any("P" in operand for operand in last.operands)
    return bool({"DIV", "CONV"} & set(last.modifiers)) or any(map(_CONDITION.fullmatch, last.operands))


def _nest(loops: list[NaturalLoop]) -> None:
    innermost: dict[Block, NaturalLoop] = {}
    parents = []
    for loop in sorted(loops, key=lambda loop: -len(loop.blocks)):
        if parent := innermost.get(loop.header):
            loop.depth = parent.depth + 1
            parents.append((loop, parent))
        innermost.update(dict.fromkeys(loop.blocks, loop))
    for loop, parent in reversed(parents):
        parent.height = max(parent.height, loop.height + 1)
