"""What a count assumes of unknown data: that it takes none of the slow paths of division and other maths."""

from collections.abc import Mapping, Sequence

from warpcount.certainty.unknowns import Arguments, Banks, Unknowns
from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed, Dependences
from warpcount.dataflow.slicing import Slicer
from warpcount.dataflow.slow_paths import usual_ways
from warpcount.isa.syntax import Constant


def without_slow_paths(
    dependences: Dependences, buffers: Mapping[Constant, int], banks: Banks, arguments: Arguments
) -> Dependences:
    """A branch to a slow path is still executed if its operands are known."""
    ways = usual_ways(dependences)
    if not ways:
        return dependences
    # With every slow path cut off, a subroutine that they share does not mix one caller's registers with another's.
    slicer = Slicer(dependences.assuming(ways), buffers)
    sources = {
        site: dependences.sources(Computed(step, control.taken))
        for step, site in enumerate(dependences.sites)
        if site in slicer.dependences.assumed and (control := dependences.steps[step].form.control)
    }
    nodes = slicer.closure(node for some in sources.values() for node in some)
    unknown = slicer.resting_on(Unknowns(slicer, banks, arguments).is_made_up, nodes)
    assumed = {site: ways[site] for site, some in sources.items() if not unknown.isdisjoint(some)}
    return dependences.assuming(assumed) if assumed else dependences


def assumption(branches: Sequence[Instruction]) -> str:
    """In a sentence, for the assumed branches that matter."""
    more = f" and {len(branches) - 1} more" * (len(branches) > 1)
    return (
        "The data is unknown, so the slow paths of division, square root and other maths are assumed not taken, "
        f"at {branches[0].place}{more}. Zeros, huge or tiny numbers and NaNs take them, as do 64-bit divisions "
        "whose operands need over 32 bits. Give data, such as 'f32[1024]=normal', to count them."
    )
