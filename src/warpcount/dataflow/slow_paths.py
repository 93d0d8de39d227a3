"""Finds the branches by which division, square root and other maths set extreme numbers aside for a slow path.

Such a branch is known by what its condition tests and what its sides do, which is alike on every architecture.
"""

from functools import cached_property

from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed, Dependences, inputs_of
from warpcount.dataflow.flow import Block, post_dominators, reachable
from warpcount.dataflow.range_checks import RangeChecks
from warpcount.ir.operations import Service, Store
from warpcount.ir.spaces import Space

_LONGEST_APPROACH = 4
"""The blocks from a branch to its call."""


def usual_ways(dependences: Dependences) -> dict[int, bool]:
    """For the instruction of each such branch, whether it is taken for ordinary numbers."""
    finder, instructions, ways = _Finder(dependences), dependences.code.instructions, {}
    for block in dependences.flow.blocks:
        site = block.sites[-1]
        if instructions[site].opcode == "BRA" and (is_taken := finder.usual_way(block)) is not None:
            before, branch = instructions[site - 1], instructions[site]
            if (before.opcode, before.guard, before.operands[:-1]) == ("BREAK", branch.guard, branch.operands[:-1]):
                ways[site - 1] = is_taken  # the lanes that will branch first leave a convergence barrier
            ways[site] = is_taken
    return ways


class _Finder:
    """A *divider* is a subroutine that works from a reciprocal or a reciprocal square root, on registers alone."""

    def __init__(self, dependences: Dependences) -> None:
        self._dependences, self._checks = dependences, RangeChecks(dependences)
        self._last_steps = {site: step for step, site in enumerate(dependences.sites)}

    def usual_way(self, block: Block) -> bool | None:
        step = self._last_steps[block.sites[-1]]
        control = self._dependences.steps[step].form.control
        if len(block.successors) != 2 or not control:
            return None
        condition, (target, following) = Computed(step, control.taken), block.successors
        for is_taken, usual, rare in ((True, target, following), (False, following, target)):
            if self._calls_divider(rare) and not self._calls_divider(usual):
                is_short_division = self._divides_32_bits(usual) and self._tests_for_zero(condition)
                if is_short_division or self._checks.usually_holds(condition, of_divider=True) is is_taken:
                    return is_taken
        taken = self._checks.usually_holds(condition, of_divider=block in self._dividers)
        return taken if taken is not None and self._only_computes(following if taken else target, block) else None

    @cached_property
    def _dividers(self) -> set[Block]:
        found: set[Block] = set()
        for entry in {callee for block in self._dependences.flow.blocks for callee in block.callees}:
            body = reachable([entry], lambda block: [*block.successors, *block.callees])
            mnemonics = (one.mnemonic for block in body for one in self._instructions_in(block))
            if any(name.startswith(("MUFU.RCP", "MUFU.RSQ")) for name in mnemonics):
                found |= set() if any(map(self._has_effects, body)) else body
        return found

    def _calls_divider(self, block: Block) -> bool:
        for _ in range(_LONGEST_APPROACH):
            if block.callees or len(block.successors) != 1 or len(block.predecessors) != 1:
                break
            block = block.successors[0]
        return len(block.predecessors) == len(block.callees) == 1 and block.callees[0] in self._dividers

    def _divides_32_bits(self, block: Block) -> bool:
        """A division of integers starts by rounding the divisor up to a float."""
        return any(one.mnemonic.endswith("I2F.U32.RP") for one in self._instructions_in(block))

    def _tests_for_zero(self, condition: Computed) -> bool:
        """As a 64-bit division does with the high words of its operands."""
        dependences = self._dependences
        origins = [dependences.origin(condition.step, read) for read in inputs_of(condition.value).registers]
        tests = [dependences.as_executed(dependences.sites[one.step]) for one in origins if isinstance(one, Computed)]
        return len(tests) == len(origins) and all(
            test.opcode.endswith("ISETP") and test.modifiers[0] in ("NE", "EQ") and test.operands[3].endswith("RZ")
            for test in tests
        )

    def _only_computes(self, side: Block, branch: Block) -> bool:
        """Until it meets the other side. A kernel's own test for NaN would report one, or skip a store."""
        join = self._joins.get(branch)
        inside = reachable([side], lambda block: [] if block is join else [*block.successors, *block.callees])
        return bool(join and join.sites) and not any(map(self._has_effects, inside - {join}))

    @cached_property
    def _joins(self) -> dict[Block, Block]:
        end = Block(range(0))
        return post_dominators({block: self._ways_on(block) or [end] for block in self._dependences.flow.blocks}, end)

    def _ways_on(self, block: Block) -> list[Block]:
        """Ampere's compiler leaves a long loop by a call that never returns."""
        exits = (each for each in block.callees if self._instructions_in(each)[-1].text == "EXIT")
        return [*block.successors, *exits]

    def _has_effects(self, block: Block) -> bool:
        """Any that another thread could notice."""
        first = self._last_steps.get(block.sites.start - 1, -1) + 1
        steps = self._dependences.steps[first : self._last_steps[block.sites[-1]] + 1]
        for effect in (effect.op for step in steps for effect in step.form.effects):
            is_own = isinstance(effect, Store) and effect.space is Space.LOCAL
            if not (is_own or (isinstance(effect, Service) and effect.writes is None)):
                return True
        opcodes = {one.opcode for one in self._instructions_in(block)}
        return bool(opcodes & {"EXIT", "BPT", "BAR"}) or ("CALL" in opcodes and len(block.callees) != 1)

    def _instructions_in(self, block: Block) -> tuple[Instruction, ...]:
        return self._dependences.code.instructions[block.sites.start : block.sites.stop]
