"""`--sweep`: one launch at several sizes."""

import keyword
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from warpcount.analysis.growth import MOST_POINTS, at_each
from warpcount.cli.expressions import evaluate_list
from warpcount.cli.launch import Launch, LaunchOptions
from warpcount.errors import InputError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sweep:
    variable: str
    values: list[int]

    @classmethod
    def parse(cls, text: str) -> "Sweep":
        """`n=100,200,500`, or `n=256,512,...,4096` to go on in the same way."""
        where = f"--sweep {text}"
        name, equals, listed = (part.strip() for part in text.partition("="))
        if not equals or not name.isidentifier() or keyword.iskeyword(name) or name == "_":
            raise InputError(f"{where}: give a name and its values, such as n=256,512,1024.")
        start, dots, end = listed.partition("...")
        values = evaluate_list(where, start, {})
        if dots:
            last = evaluate_list(where, end.strip(", "), {}) if end.strip(", ") else []
            values = continued(where, values, last)
        if len(values) > MOST_POINTS:
            raise InputError(f"{where}: a sweep may have at most {MOST_POINTS} values.")
        return cls(name, sorted(set(values)))

    def results(self, options: LaunchOptions, work: Callable[[Launch], Result]) -> Iterator[tuple[int, Result]]:
        return at_each(self.variable, self.values, lambda value: work(options.resolve({self.variable: value})))


def planned(launch: LaunchOptions, sweeps: Sequence[str]) -> Launch | Sweep:
    """The one launch, or the sweep if there is one."""
    if not sweeps:
        return launch.resolve()
    if len(sweeps) > 1:
        raise InputError("Give one --sweep. Other sizes can be arithmetic over its variable, such as `--arg 2*n`.")
    sweep = Sweep.parse(sweeps[0])
    launch.resolve({sweep.variable: sweep.values[0]})  # a mistake should not wait for the compiler
    return sweep


def continued(where: str, start: list[int], end: list[int]) -> list[int]:
    """By a constant factor if that reaches the end, and else by a constant step."""
    if len(start) >= 2 and len(end) == 1 and start[0] < start[1] <= end[0]:
        first, second, last = start[0], start[1], end[0]
        series = [list(range(first, last + 1, second - first)[: MOST_POINTS + 1])]
        if first > 0 and second % first == 0:
            factor = second // first
            series.insert(0, [first * factor**power for power in range(round(math.log(last // first, factor)) + 1)])
        for values in series:
            if values[: len(start)] == start and (values[-1] == last or len(values) > MOST_POINTS):
                return values
    raise InputError(f"{where}: `...` needs rising values before it that lead to the one after it: n=256,512,...,4096.")
