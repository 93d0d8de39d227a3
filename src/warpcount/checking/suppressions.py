"""Rules that name known findings: `race`, `race:reduce.cu:14`, `*:vendor/*` or `bounds:my_kernel`."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from json import detect_encoding
from pathlib import Path
from typing import NamedTuple, get_args

from warpcount.code.names import is_meant, plain_name
from warpcount.errors import InputError
from warpcount.results.check import Finding, FindingKind
from warpcount.results.words import listed

_KINDS = get_args(FindingKind)
_LARGEST_FILE = 1 << 20


class Suppression(NamedTuple):
    kind: str
    place: str
    """A file, a file and a line, or a kernel. Empty for anywhere."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.place}" if self.place else self.kind

    def matches(self, finding: Finding) -> bool:
        if self.kind not in ("*", finding.kind):
            return False
        if not self.place or (finding.kernel and is_meant(finding.kernel, self.place)):
            return True
        lines = [line for one in finding.participants for line in one.source]
        lines += [finding.python_line] if finding.python_line else []
        places = (place for line in lines for place in (line.file, f"{line.file}:{line.line}"))
        return any(place.endswith(f"/{self.place}") or fnmatchcase(f"/{place}", f"*/{self.place}") for place in places)


def suppression_for(finding: Finding) -> Suppression:
    place = finding.source[0] if finding.source else plain_name(finding.kernel) or finding.python_line
    return Suppression(finding.kind, str(place or ""))


def parsed(rules: Iterable[str], origin: str = "") -> list[Suppression]:
    suppressions = []
    for rule in rules:
        kind, _, place = map(str.strip, rule.partition(":"))
        if kind not in (*_KINDS, "*"):
            raise InputError(
                f"Cannot suppress {rule!r}{origin}: the kinds are {listed(_KINDS)}, or * for any. "
                "Give a kind, and after a colon a file, a line or a kernel, as in race:reduce.cu:14."
            )
        suppressions.append(Suppression(kind, place))
    return suppressions


def read_suppressions(path: str | os.PathLike[str]) -> list[Suppression]:
    """One rule in each line. A comment starts with #."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read the suppressions in {path}: {error.strerror}.") from error
    if len(data) > _LARGEST_FILE:
        raise InputError(f"{path} has over 1 MiB. Give a file with one suppression in each line.")
    lines = (line.partition("#")[0].strip() for line in data.decode(detect_encoding(data), "replace").splitlines())
    return parsed(filter(None, lines), f" in {path}")


def rules_from(texts: Iterable[str], files: Iterable[str]) -> list[Suppression]:
    """Those given one by one, and then those in files."""
    return [*parsed(texts), *(rule for path in files for rule in read_suppressions(path))]
