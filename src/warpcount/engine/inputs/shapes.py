"""Grids, blocks and counts as Python's users give them."""

import operator
from collections.abc import Sequence
from typing import Any

from warpcount.errors import InputError

Shape = int | Sequence[int]


def whole_number(what: str, number: Any) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise InputError(f"{what} has {number!r} where a whole number belongs. Give an int.") from None


def dimensions(what: str, shape: Shape, default: int = 1) -> tuple[int, int, int]:
    sizes = [whole_number(what, size) for size in (shape if isinstance(shape, Sequence) else [shape])]
    if not 1 <= len(sizes) <= 3:
        raise InputError(f"{what} has {len(sizes)} dimensions. Give one, two or three.")
    x, y, z, *_ = (*sizes, default, default)
    return x, y, z
