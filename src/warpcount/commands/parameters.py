"""The parameters that the commands' functions share."""

import os
from collections.abc import Iterable

from warpcount.code import arch as archs

File = str | os.PathLike[str]


def words_of(given: object) -> list[str]:
    """One name, path or number may stand for a list of one."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [os.fspath(one) if isinstance(one, os.PathLike) else str(one) for one in several]


def architecture_named(arch: str | None) -> str | None:
    return archs.normalise(arch) if arch else None
