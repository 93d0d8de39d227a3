"""Accesses that cost more than their bytes need: uncoalesced ones, bank conflicts, and atomics that meet."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.advice.suspects import Suspect
from warpcount.code.model import KernelCode
from warpcount.results.words import figure

_LEAST_EXCESS = 1.3
_LINE_SECTORS = 4
_GLOBAL = ("LDG", "STG", "LD", "ST", "LDGSTS")
_SHARED = ("LDS", "STS", "LDSM", "STSM", "LD", "ST")
_ATOMICS = ("ATOM", "ATOMG", "RED", "REDG")
ACCESSES = frozenset(_GLOBAL + _SHARED + _ATOMICS)
_FEW_ATOMICS = 1000


def suspects_in(code: KernelCode, reaches: NDArray[Any], scale: float) -> Iterator[Suspect]:
    """`reaches` are those of some traced blocks, and `scale` is the launch's work over theirs."""
    opcodes, is_global = np.array([one.opcode for one in code.instructions]), reaches["highest_line"] > 0
    # A copy to padded rows asks for some sectors twice, however well its addresses lie.
    only_refetches = (opcodes == "LDGSTS") & (reaches["sectors"] <= 2 * reaches["ideal_sectors"])
    found = (
        _uncoalesced(reaches, is_global & np.isin(opcodes, _GLOBAL) & ~only_refetches),
        _bank_conflicts(reaches, ~is_global & (reaches["sectors"] == 0) & np.isin(opcodes, _SHARED)),
        _atomics(reaches, is_global & np.isin(opcodes, _ATOMICS), scale, "BAR" in opcodes),
    )
    return filter(None, found)


def _excess(costs: NDArray[Any], least: NDArray[Any], among: NDArray[np.bool_]) -> tuple[dict[int, float], float]:
    """Of each wasteful instruction, and its sum as a share of all these accesses' cost."""
    sites = np.flatnonzero(among & (costs > _LEAST_EXCESS * least)).tolist()
    excess = {site: float(costs[site] - least[site]) for site in sites}
    return excess, sum(excess.values()) / max(int(costs[among].sum()), 1)


def _each(reaches: NDArray[Any], sites: list[int], *fields: str) -> list[str]:
    """For one warp's access, on average."""
    accesses = max(int(reaches["accesses"][sites].sum()), 1)
    return [figure(round(int(reaches[field][sites].sum()) / accesses, 1)) for field in fields]


def _uncoalesced(reaches: NDArray[Any], among: NDArray[np.bool_]) -> Suspect | None:
    passes, fewest = reaches["wavefronts"], reaches["ideal_wavefronts"]
    costs = np.maximum(reaches["sectors"], _LINE_SECTORS * passes * (passes > 2 * fewest))
    least = np.maximum(reaches["ideal_sectors"], _LINE_SECTORS * fewest)
    blame, share = _excess(costs, least, among)
    if not (sites := list(blame)):
        return None
    sectors, ideal, wavefronts, needed = _each(
        reaches, sites, "sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts"
    )
    if reaches["sectors"][sites].sum() > _LEAST_EXCESS * reaches["ideal_sectors"][sites].sum():
        cost = f"A warp's access touches {sectors} sectors of 32 bytes, where {ideal} would hold its data."
    else:
        cost = f"A warp's access is so scattered that it takes {wavefronts} passes through L1, where {needed} would do."
    mend = (
        "Let neighbouring threads touch neighbouring addresses: put `threadIdx.x` in the last index, "
        "change the data's layout, or stage it in shared memory."
    )
    asked = int(least[sites].sum())
    return Suspect("uncoalesced", cost, mend, blame, share, lambda model: model.coalesced(sites, asked))


def _bank_conflicts(reaches: NDArray[Any], among: NDArray[np.bool_]) -> Suspect | None:
    blame, share = _excess(reaches["wavefronts"], reaches["ideal_wavefronts"], among)
    if not (sites := list(blame)):
        return None
    wavefronts, ideal = _each(reaches, sites, "wavefronts", "ideal_wavefronts")
    cost = f"A warp's access to shared memory takes {wavefronts} wavefronts, where {ideal} would do."
    mend = "Spread a warp's addresses over the 32 banks: pad each row, as in `tile[32][33]`, or swizzle the index."
    return Suspect("bank-conflicts", cost, mend, blame, share, lambda model: model.conflict_free(sites))


def _atomics(reaches: NDArray[Any], among: NDArray[np.bool_], scale: float, has_barriers: bool) -> Suspect | None:
    sites = np.flatnonzero(among).tolist()
    count = int(reaches["threads"][sites].sum()) * scale
    if count < _FEW_ATOMICS:
        return None
    cost = f"About {float(f'{count:.2g}'):,.0f} atomics on global memory wait for each other at the same addresses."
    mend = "Add up within each warp or block first, with shuffles or in shared memory, and then make one atomic."
    if has_barriers:
        mend += " If each block does so already, use fewer blocks that each do more."
    blame = {site: float(reaches["threads"][site]) for site in sites}
    return Suspect("atomics", cost, mend, blame, 0, lambda model: model.uncontended(sites))
