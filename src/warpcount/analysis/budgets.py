"""The limits that make a diff a gate."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from fractions import Fraction

from warpcount.analysis.figures import FIGURES, canonical_name, figure_named
from warpcount.code.names import is_meant
from warpcount.errors import InputError
from warpcount.results.words import duration, figure

UNLIMITED = "any"
_AMOUNT = r"\+?([0-9]{1,18}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}) ?(%|ns|us|ms|s|)"
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}


@dataclass(frozen=True)
class Growth:
    """How much a figure may grow. A time is in nanoseconds."""

    amount: Fraction
    is_percent: bool
    name: str = "instructions"

    @classmethod
    def parse(cls, text: str, name: str = "instructions") -> "Growth":
        found = re.fullmatch(_AMOUNT, text.strip())
        amount, unit = (Fraction(found[1]), found[2]) if found else (Fraction(), "?")
        if name == "time":
            is_valid, example = unit in _NANOSECONDS or not (amount or unit), "a time such as 5us"
        else:
            is_whole = amount.denominator == 1 or name not in FIGURES
            is_valid, example = not unit and is_whole, f"a number of {figure_named(name).unit}"
        if not is_valid and unit != "%":
            raise InputError(f"{text!r} is not a growth. Write a percentage such as 2%, or {example}.")
        return cls(amount * _NANOSECONDS.get(unit, 1), unit == "%", name)

    def is_exceeded(self, old: float, new: float) -> bool:
        return new - old > (self.amount * old / 100 if self.is_percent else self.amount)

    def __str__(self) -> str:
        if self.is_percent:
            return f"{float(self.amount):g}%"
        if self.name == "time":
            return duration(float(self.amount) / 1e9)
        return figure(float(self.amount)) + " instructions" * (self.name == "instructions")


Increases = Mapping[str, Growth | None]
"""By figure. None lifts a budget."""


def parse_increases(texts: Iterable[str]) -> dict[str, Growth | None]:
    """Each is `NAME=AMOUNT`, or several of those with commas between them."""
    increases: dict[str, Growth | None] = {}
    for part in (part for text in texts for part in text.split(",")):
        written, has_amount, amount = part.partition("=")
        if not has_amount:
            raise InputError(f"{part!r} is not a budget. Write NAME=AMOUNT, such as spills=0 or sectors=5%.")
        name = canonical_name(written)
        increases[name] = None if amount.strip() == UNLIMITED else Growth.parse(amount, name)
    return increases


@dataclass(frozen=True)
class Limits:
    """What can differ from kernel to kernel."""

    increases: Increases = field(default_factory=dict)
    ceilings: Mapping[str, int] = field(default_factory=dict)
    """By figure, for each kernel of the new side."""

    def updated(self, other: "Limits") -> "Limits":
        return Limits({**self.increases, **other.increases}, {**self.ceilings, **other.ceilings})

    def descriptions(self) -> Iterator[str]:
        for name, growth in self.increases.items():
            if growth is None or not growth.amount:
                yield f"{name} may {'not grow' if growth else 'grow freely'}"
            else:
                yield f"{'the predicted time grows' if name == 'time' else f'{name} may grow'} by at most {growth}"
        for name, most in self.ceilings.items():
            yield f"each kernel has at most {most:,} {FIGURES[name].unit}"


@dataclass(frozen=True)
class Override:
    """Other limits for some tests or kernels."""

    test: str | None
    kernel: str | None
    limits: Limits

    def applies(self, test: str, kernel: str | None) -> bool:
        # The brackets in the name of a parametrised test stand for themselves.
        if self.test is not None and not fnmatchcase(test, self.test.replace("[", "[[]")):
            return False
        return self.kernel is None or (kernel is not None and is_meant(kernel, self.kernel))

    def __str__(self) -> str:
        parts = (("kernel", self.kernel), ("test", self.test))
        return " in ".join(f"{kind} {pattern}" for kind, pattern in parts if pattern is not None)


@dataclass(frozen=True)
class Budgets:
    growth: Growth | None = None
    """Of the instructions of each kernel that both sides have."""
    total_growth: Growth | None = None
    """Of all kernels together, with those added and removed."""
    no_change: bool = False
    limits: Limits = Limits()
    overrides: tuple[Override, ...] = ()

    def updated(self, other: "Budgets") -> "Budgets":
        return replace(
            self,
            growth=other.growth or self.growth,
            total_growth=other.total_growth or self.total_growth,
            no_change=other.no_change or self.no_change,
            limits=self.limits.updated(other.limits),
            overrides=self.overrides + other.overrides,
        )

    def limits_for(self, test: str, kernel: str | None = None) -> Limits:
        """With no kernel, those of the test's total."""
        limits = self.limits
        for override in self.overrides:
            if override.applies(test, kernel):
                limits = limits.updated(override.limits)
        return limits

    @property
    def increased(self) -> list[str]:
        """The figures that may grow only so much, somewhere."""
        return list({name: None for one in self._every_limit for name, growth in one.increases.items() if growth})

    @property
    def limits_instructions(self) -> bool:
        has_ceiling = any("instructions" in one.ceilings for one in self._every_limit)
        return bool(self.growth or self.total_growth) or has_ceiling or "instructions" in self.increased

    @property
    def descriptions(self) -> tuple[str, ...]:
        growths = (("each kernel", self.growth), ("the total", self.total_growth))
        return (
            *["no kernel changes"] * self.no_change,
            *(f"{what} grows by at most {growth}" for what, growth in growths if growth),
            *self.limits.descriptions(),
            *(f"{text} for {override}" for override in self.overrides for text in override.limits.descriptions()),
        )

    @property
    def _every_limit(self) -> list[Limits]:
        return [self.limits, *(override.limits for override in self.overrides)]
