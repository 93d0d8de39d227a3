"""Whether a launch whose warps hand results to each other leaves the same memory in any order.

A look-back scan takes another path on every run, and still has one result. The code does not show that, so such a
launch is rehearsed in other orders. It is *settled* if they all leave the same bytes.
"""

from collections.abc import Iterable
from typing import NamedTuple

from warpcount.certainty.causes import Cause, cause_of
from warpcount.certainty.influence import OF_ORDER, Evidence, causes_in, causes_in_code
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.memos import Memo
from warpcount.dataflow.slicing import Slicer
from warpcount.ir.operations import Atomic, Store

_MOST_FAILURES = 2


class _Sites(NamedTuple):
    synchronising: set[int]
    handing_over: set[int]
    unsettling: set[int]
    stores: set[int]


def _sites_in(slicer: Slicer) -> _Sites:
    sites = slicer.dependences.sites
    nodes = slicer.closure(slicer.accesses) | slicer.branch_slice if causes_in_code(slicer) & OF_ORDER else ()
    used = [node for node in nodes if isinstance(node, Computed)]
    synchronising = {sites[node.step] for node in used if causes_in(node) & OF_ORDER}
    # Tickets with neither a volatile load nor a fence hand nothing over. They only show the order.
    polls = {sites[node.step] for node in used if Cause.RACE in causes_in(node)}
    fences = (site for site, one in enumerate(slicer.dependences.code.instructions) if "MEMBAR" in one.text)
    accesses = [(sites[access.step], access.value.op) for access in slicer.accesses]
    # A few orders of a floating-point sum, or of exchanges, can agree by chance.
    unsettling = {site for site, op in accesses if isinstance(op, Atomic) and not op.commutes}
    stores = {site for site, op in accesses if isinstance(op, Store)}
    return _Sites(synchronising, polls.union(fences) if synchronising else set(), unsettling, stores)


class Orders:
    def __init__(self, memo: Memo) -> None:
        self._sites, self._failures = memo.answer("orders", lambda: _sites_in(memo.slicer)), 0

    @property
    def may_settle(self) -> bool:
        return bool(self._sites.handing_over) and self._failures < _MOST_FAILURES

    def is_worth_rehearsing(self, evidence: Evidence) -> bool:
        """Two stores that race may lose an update in the same way in every order that is tried."""
        raced = (site for site, taint in evidence.tainted.items() if cause_of(taint) is Cause.RACE)
        return (
            any(evidence.ran[site] for site in self._sites.handing_over)
            and not any(evidence.ran[site] for site in self._sites.unsettling)
            and self._sites.stores.isdisjoint(raced)
        )

    def rests_on_lane_order(self, collided: Iterable[int]) -> bool:
        """Given the atomics in which two lanes met. No rehearsal changes their order."""
        return not self._sites.synchronising.isdisjoint(collided)

    def judge(self, evidence: Evidence, agreed: bool) -> Evidence:
        """What the launch passes on to memory."""
        self._failures = 0 if agreed else self._failures + 1
        if not agreed:
            return evidence
        return evidence._replace(
            findings=tuple(finding for finding in evidence.findings if cause_of(finding >> 32) not in OF_ORDER),
            tainted={site: taint for site, taint in evidence.tainted.items() if cause_of(taint) not in OF_ORDER},
            is_settled=True,
        )
