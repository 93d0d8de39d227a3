"""A kernel's loops and waits as plain numbers of instructions, which a memo can keep."""

from collections.abc import Container
from typing import NamedTuple

from warpcount.dataflow.flow import Block, NaturalLoop
from warpcount.dataflow.waits import Wait
from warpcount.engine.planning.plan import Plan


class Edge(NamedTuple):
    site: int
    """The last of the basic block that it leaves."""
    falls_through: bool


class LoopOutline(NamedTuple):
    start: int
    blocks: list[range]
    latches: list[Edge]
    depth: int


class WaitOutline(NamedTuple):
    head_end: int
    first_try: int
    """An instruction that runs once for each entry, and again for each latch taken."""
    latches: list[Edge]
    sites: tuple[int, ...]
    poll: int
    shortest: int
    leaving: list[int]


class Outline(NamedTuple):
    loops: list[LoopOutline]
    waits: list[WaitOutline]


def outline_of(plan: Plan) -> Outline:
    return plan.memo.answer(
        "outline",
        lambda: Outline(list(map(_of_loop, plan.dependences.flow.loops)), list(map(_of_wait, plan.waits.all))),
    )


def _of_loop(loop: NaturalLoop) -> LoopOutline:
    blocks = [block.sites for block in loop.blocks]
    return LoopOutline(loop.header.sites.start, blocks, _edges_into(loop.header, loop.blocks), loop.depth)


def _of_wait(wait: Wait) -> WaitOutline:
    head = wait.head
    start, latches = (head.sites.start, _edges_into(head, wait.blocks)) if head in wait.blocks else (head.sites[-1], [])
    return WaitOutline(head.sites[-1], start, latches, wait.sites, wait.poll, wait.shortest, wait.leaving)


def _edges_into(head: Block, sources: Container[Block]) -> list[Edge]:
    before = (block.sites for block in head.predecessors if block in sources)
    return [Edge(sites[-1], sites.stop == head.sites.start) for sites in before]
