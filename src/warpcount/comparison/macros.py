"""Decides which of the varied names a source takes as macros.

A name that only the launch uses must not be defined: `-Dn=1024` would break a parameter that is called `n`.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from warpcount.code.library import Library
from warpcount.errors import InputError, WarpcountError
from warpcount.results.paths import SYSTEM

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b(?:.*\\\r?\n)*.*", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_MOST_TRIES = 8


def macros_of(source: str, names: Collection[str], build: Callable[[set[str]], Library]) -> set[str]:
    """Those that an `#if` tests, and those without which it does not compile. `build` defines the names it is given."""
    own = _text_of([source])
    tested = _tested(own, names)
    _check_not_defined(source, own, set(names) - tested)
    others = sorted(set(names) - tested, key=lambda name: (not name.isupper(), name))
    subsets = (set(some) for size in range(len(others) + 1) for some in itertools.combinations(others, size))
    for needed in itertools.islice(subsets, _MOST_TRIES) if others else ():
        with contextlib.suppress(WarpcountError):
            headers = build(tested | needed).headers
            break
    else:
        return tested | {name for name in others if name.isupper()}
    tested |= _tested(_text_of(headers), others)
    _check_not_defined(source, _text_of(path for path in headers if not path.startswith(SYSTEM)), set(others) - tested)
    return tested | needed


def _text_of(paths: Iterable[str]) -> str:
    return "\n".join(_COMMENT.sub("", Path(path).read_text("utf-8-sig", errors="replace")) for path in paths)


def _tested(text: str, names: Iterable[str]) -> set[str]:
    return {word for line in _CONDITION.findall(text) for word in re.findall(r"\w+", line)}.intersection(names)


def _check_not_defined(source: str, text: str, names: set[str]) -> None:
    for name in names.intersection(_DEFINITION.findall(text)):
        raise InputError(
            f"{source} defines {name} itself, so every version would have the same value. "
            f"Put `#ifndef {name}` and `#endif` around its #define."
        )
