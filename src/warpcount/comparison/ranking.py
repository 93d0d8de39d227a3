"""Puts the best version first."""

import math
from collections.abc import Callable, Sequence

from warpcount.errors import InputError
from warpcount.results.comparison import Ranking, Variant
from warpcount.results.launch import WAVEFRONTS
from warpcount.results.words import listed

_ISSUED_A_CYCLE = 4


def _work(variant: Variant) -> float | None:
    """An SM's cycles, if it took turns to issue, to move a sector and to serve a wavefront of shared memory."""
    if variant.executed is None or variant.sectors is None:
        return None
    return variant.executed / _ISSUED_A_CYCLE + variant.sectors + (variant.metrics.get(WAVEFRONTS) or 0)


_COSTS: dict[Ranking, Callable[[Variant], float | None]] = {
    "time": lambda variant: variant.time,
    "work": _work,
    "instructions": lambda variant: variant.executed,
    "sectors": lambda variant: variant.sectors,
    "bank_conflicts": lambda variant: variant.bank_conflicts,
    "registers": lambda variant: variant.registers,
    "spills": lambda variant: variant.spills,
    "occupancy": lambda variant: variant.occupancy_percent and -variant.occupancy_percent,
    "code": lambda variant: variant.instructions,
}
_PREFERRED: tuple[Ranking, ...] = ("time", "work", "instructions", "code", "registers")


def ranking_named(name: str) -> Ranking:
    for ranking in _COSTS:
        if ranking == name.strip().replace("-", "_"):
            return ranking
    raise InputError(f"There is no figure {name!r} to sort by. The figures are {listed(_COSTS)}.")


def ranked(variants: Sequence[Variant], wanted: Ranking | None) -> tuple[tuple[Variant, ...], Ranking | None]:
    """By the wanted figure, or else by the most telling one that all have. The others break ties."""
    good = [variant for variant in variants if not variant.error]
    common = [one for one in _PREFERRED if good and all(_COSTS[one](variant) is not None for variant in good)]
    if wanted and good and all(_COSTS[wanted](variant) is None for variant in good):
        known = [one for one, cost in _COSTS.items() if any(cost(variant) is not None for variant in good)]
        raise InputError(f"No version has the figure {wanted}. They have {listed(known) or 'none'}.")
    order = [wanted, *common] if wanted and good else common

    def costs(variant: Variant) -> list[float]:
        return [math.inf if (cost := _COSTS[one](variant)) is None else cost for one in order]

    return (*sorted(good, key=costs), *(variant for variant in variants if variant.error)), next(iter(order), None)
