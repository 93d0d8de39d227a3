"""How a total grows with a size: its order, and a formula if one predicts further points exactly."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeVar

from warpcount.certainty.verdict import verdict
from warpcount.errors import WarpcountError
from warpcount.results.launch import LaunchResult, total_of
from warpcount.results.sweep import Growth, Point, SweepResult
from warpcount.results.time_sweep import TimedPoint, TimeSweepResult
from warpcount.results.timing import DURATION, TimeResult

MOST_POINTS = 200
Result = TypeVar("Result")
HIGHEST_POWER = 5
MOST_MIXED_TERMS = 4


class Term(NamedTuple):
    """n^power, times log2(n)^logs, times ceil(n/tile)^tiles."""

    power: int = 0
    logs: int = 0
    tile: int = 1
    tiles: int = 0

    def at(self, n: int) -> int:
        return int(n**self.power * (n.bit_length() - 1) ** self.logs * (-(-n // self.tile)) ** self.tiles)

    def text(self, name: str) -> str:
        factors = ((name, self.power), (f"log2({name})", self.logs), (f"ceil({name}/{self.tile})", self.tiles))
        return "*".join(base if power == 1 else f"{base}^{power}" for base, power in factors if power)

    @property
    def order(self) -> "Term":
        return Term(self.power + self.tiles, self.logs)


def at_each(variable: str, values: Iterable[int], work: Callable[[int], Result]) -> Iterator[tuple[int, Result]]:
    """An error says at which value it arose."""
    for value in values:
        try:
            yield value, work(value)
        except WarpcountError as error:
            error.args = (f"With {variable}={value}: {error}",)
            raise


def summarise_sweep(variable: str, counted: Iterable[tuple[int, LaunchResult]]) -> SweepResult:
    """`counted` has at least one size with its launch."""
    points = []
    totals = {}
    notes: dict[str, None] = {}
    for value, launch in counted:
        shape = launch.grid, launch.block
        points.append(Point(value, *shape, launch.certainty, launch.metrics, launch.doubts, launch.estimate))
        totals[value] = total_of(launch)
        notes |= dict.fromkeys(launch.notes)
    return SweepResult(
        kernel=launch.kernel,
        demangled=launch.demangled,
        arch=launch.arch,
        compiler=launch.compiler,
        variable=variable,
        certainty=verdict(points),
        points=tuple(points),
        growth=find_growth(variable, totals, launch.block[0], estimated=any(point.estimate for point in points)),
        notes=tuple(notes),
    )


def summarise_time_sweep(variable: str, predicted: Iterable[tuple[int, TimeResult]]) -> TimeSweepResult:
    """`predicted` has at least one size with its launch."""
    points = []
    noted: dict[str, list[str]] = {}
    for value, launch in predicted:
        points.append(TimedPoint(value, launch.grid, launch.block, launch.metrics, launch.limiter))
        for note in launch.notes:
            noted.setdefault(note, []).append(str(value))
    return TimeSweepResult(
        kernel=launch.kernel,
        demangled=launch.demangled,
        arch=launch.arch,
        compiler=launch.compiler,
        gpu=launch.gpu,
        variable=variable,
        expected_error=launch.expected_error,
        calibration=launch.calibration,
        caches=launch.caches,
        points=tuple(points),
        exponent=_exponent({point.value: point.metrics[DURATION] for point in points}),
        notes=tuple(
            note if len(values) == len(points) else f"With {variable}={','.join(values)}: {note}"
            for note, values in noted.items()
        ),
    )


def find_growth(name: str, totals: Mapping[int, int], tile: int = 32, *, estimated: bool = False) -> Growth:
    """`totals` maps each size to its count. `tile` is the size that the launch may round up to."""
    exponent = _exponent(totals)
    for terms in () if estimated else _candidates(list(totals), tile):
        coefficients = _fit(terms, totals)
        if coefficients and all(coefficients):
            ranked = sorted(zip(terms, coefficients, strict=True), key=lambda pair: pair[0].order, reverse=True)
            leading, coefficient = ranked[0]
            if coefficient > 0:
                order = leading.order.text(name) or "1"
                return Growth(order, exponent, _formula(name, ranked), len(totals) - len(terms))
    if exponent is None:
        return Growth()
    return Growth(f"{name}^{round(exponent, 1) or 0:g}", exponent)


def _exponent(totals: Mapping[int, float]) -> float | None:
    points = sorted((n, total) for n, total in totals.items() if n > 0 and total > 0)
    if len(points) < 2:
        return None
    (small, small_total), (large, large_total) = points[-2:]
    return round(math.log(large_total / small_total) / math.log1p((large - small) / small), 3)


def _candidates(sizes: list[int], tile: int) -> Iterator[tuple[Term, ...]]:
    """Simplest first. A polynomial must predict one further point; the many mixed forms must predict two."""
    powers = [Term(power) for power in range(HIGHEST_POWER + 1)]
    mixed = []
    if all(n > 0 and n.bit_count() == 1 for n in sizes):
        mixed += [Term(power, logs) for power in range(3) for logs in (1, 2)]
    for step in sorted({32, tile}):
        if any(n % step for n in sizes):
            mixed += [Term(tile=step, tiles=tiles) for tiles in (1, 2, 3)]
    for length in range(1, min(len(sizes), len(powers) + 1)):
        yield from itertools.combinations(powers, length)
        if length <= min(len(sizes) - 2, MOST_MIXED_TERMS):
            combinations = itertools.combinations(powers[:4] + mixed, length)
            yield from (terms for terms in combinations if terms[-1] in mixed)


def _fit(terms: Sequence[Term], totals: Mapping[int, int]) -> list[Fraction] | None:
    """The one set of coefficients that gives every total, by exact elimination."""
    solved: list[list[Fraction]] = []
    rows = [[Fraction(value) for value in (*(term.at(n) for term in terms), total)] for n, total in totals.items()]
    for column in range(len(terms)):
        pivot = next((row for row in rows if row[column]), None)
        if pivot is None:
            return None
        rows.remove(pivot)
        pivot = [value / pivot[column] for value in pivot]
        for row in solved + rows:
            factor = row[column]
            row[:] = [value - factor * other for value, other in zip(row, pivot, strict=True)]
        solved.append(pivot)
    return None if any(row[-1] for row in rows) else [row[-1] for row in solved]


def _formula(name: str, ranked: Sequence[tuple[Term, Fraction]]) -> str:
    text = ""
    for term, coefficient in ranked:
        factors = [str(abs(coefficient.numerator)), term.text(name)]
        product = "*".join(factor for factor in factors if factor not in ("", "1")) or "1"
        divisor = f"/{coefficient.denominator}" if coefficient.denominator > 1 else ""
        text += f" {'+' if coefficient > 0 else '-'} {product}{divisor}"
    return text.removeprefix(" + ")
