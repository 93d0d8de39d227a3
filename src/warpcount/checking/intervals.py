"""What can run between one `__syncthreads()` and the next."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.flow import Block, FlowGraph, reachable
from warpcount.dataflow.slicing import Place, Slicer
from warpcount.ir.operations import Atomic, Store
from warpcount.ir.spaces import Space


def quiet_sites(slicer: Slicer, accesses: Mapping[int, Sequence[Computed]]) -> set[int]:
    """The loads from shared memory that no write to it can overlap, since barriers keep the two apart.

    That takes all of a block's warps to meet at the same barrier each time. Where they do not, that is a finding.
    """
    flow, writes = slicer.dependences.flow, set()
    for site, some in accesses.items():
        for access in some:
            effect = access.value.op
            if isinstance(effect, Store | Atomic) and Place(Space.SHARED) in slicer.places_of(access):
                if effect.space in (Space.CLUSTER, Space.MBARRIER) or (
                    isinstance(effect, Store) and effect.is_asynchronous
                ):
                    return set()
                writes.add(site)
    barriers = {site for site, one in enumerate(flow.instructions) if is_syncthreads(one) and not one.guard}
    loads = {site for site in accesses if flow.instructions[site].opcode in ("LDS", "LDSM")}
    if not barriers or not loads:
        return set()
    after, before = neighbours(flow)
    leading_to_write = reachable(writes, lambda site: () if site in barriers else before(site))
    openings = [following for site in leading_to_write & barriers for following in after(site)]
    openings += [0] * (0 in leading_to_write)
    return loads - reachable(openings, lambda site: () if site in barriers else after(site))


def neighbours(flow: FlowGraph) -> tuple[Callable[[int], list[int]], Callable[[int], list[int]]]:
    """For an instruction, those that can run just after it, and just before it."""
    following: dict[Block, list[Block]] = defaultdict(list)
    for block, sources in flow.sources.items():
        for source in sources:
            following[source].append(block)

    def ends(blocks: Sequence[Block], edges: Mapping[Block, list[Block]], end: int) -> list[int]:
        """Calls and returns pass through empty blocks."""
        return [site for one in blocks for site in ([one.sites[end]] if one.sites else ends(edges[one], edges, end))]

    def after(site: int) -> list[int]:
        block = flow.block_of[site]
        return [site + 1] if site < block.sites[-1] else ends(following[block], following, 0)

    def before(site: int) -> list[int]:
        block = flow.block_of[site]
        return [site - 1] if site > block.sites[0] else ends(flow.sources[block], flow.sources, -1)

    return after, before


def lies_beyond(flow: FlowGraph, barrier: int, site: int) -> bool:
    """Whether the instruction comes after the barrier, and never before it."""
    after, _ = neighbours(flow)
    return site in reachable([barrier], after) and barrier not in reachable([site], after)


def is_syncthreads(one: Instruction) -> bool:
    numbers = [operand for operand in one.operands if "P" not in operand]
    return one.opcode == "BAR" and "ARV" not in one.modifiers and numbers == ["0x0"]
