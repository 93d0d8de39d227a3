"""Which launches to report, chosen as Nsight Compute's options choose them."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from warpcount.code.names import demangle, is_meant, plain_name
from warpcount.errors import InputError
from warpcount.host.origins import OpenRange
from warpcount.host.range_filters import RangeFilter
from warpcount.results.short_names import short_name


@dataclass(frozen=True)
class Choice:
    kernel: str | None = None
    """A name, a glob, or `regex:` and a regular expression."""
    skip: int = 0
    count: int | None = None
    """Both count only the launches that all the others choose."""
    included: tuple[RangeFilter, ...] = ()
    excluded: tuple[RangeFilter, ...] = ()

    def __post_init__(self) -> None:
        _pattern(self.kernel or "")

    def matches(self, name: str) -> bool:
        return self.kernel is None or _matches(self.kernel, name)

    def admits(self, ranges: Sequence[OpenRange]) -> bool:
        if self.included and not any(one.matches(ranges) for one in self.included):
            return False
        return not self.excluded or not any(one.matches(ranges) for one in self.excluded)

    def takes(self, earlier_matches: int) -> bool:
        return self.skip <= earlier_matches and (self.count is None or earlier_matches < self.skip + self.count)


@functools.lru_cache(maxsize=4096)
def _matches(kernel: str, name: str) -> bool:
    short = short_name(demangle(name))
    if pattern := _pattern(kernel):
        # A framework's kernels share a few names, and only the short name says what each does.
        spellings = [plain_name(name).rpartition("::")[2], *[short] * (short != demangle(name))]
        return any(map(pattern.search, spellings))
    return is_meant(name, kernel) or fnmatchcase(short.replace(" ", ""), kernel.replace(" ", ""))


def _pattern(kernel: str) -> re.Pattern[str] | None:
    try:
        return re.compile(kernel.removeprefix("regex:")) if kernel.startswith("regex:") else None
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--kernel {kernel} is not a regular expression: {error}.") from error
