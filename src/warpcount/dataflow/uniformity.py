"""Which values are likely to be the same in all of a warp's lanes. It ignores branches, so its user must check."""

from collections import defaultdict
from collections.abc import Iterable

from warpcount.dataflow.dependence import Computed, Dependences, Merged, inputs_of
from warpcount.dataflow.flow import reachable
from warpcount.ir.operations import Context, Load
from warpcount.ir.spaces import Space
from warpcount.ir.values import in_order


def likely_uniform(dependences: Dependences, roots: Iterable[Computed]) -> set[Computed | Merged]:
    """Of the roots, and of all that they rest on through registers."""
    nodes: set[Computed | Merged] = reachable(roots, dependences.sources)
    users = defaultdict(list)
    for node in nodes:
        for source in dependences.sources(node):
            users[source].append(node)
    return nodes - reachable((node for node in nodes if _tells_lanes_apart(dependences, node)), users.__getitem__)


def _tells_lanes_apart(dependences: Dependences, node: Computed | Merged) -> bool:
    if isinstance(node, Merged):
        return str(node.register[1]).startswith("SR_TID")
    reads = inputs_of(node.value).reads
    is_private = any(not isinstance(read.op, Load) or read.op.space is Space.LOCAL for read in reads)
    return is_private or any(part.op is Context.LANE for part in in_order([node.value]))
