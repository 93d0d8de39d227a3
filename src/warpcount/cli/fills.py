"""The fills of a buffer that are more than one value: `normal`, `uniform(a,b)` and `range`."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.cli.expressions import Variables, evaluate_all
from warpcount.engine.inputs.limits import check_fits
from warpcount.errors import InputError
from warpcount.patterns import regex

Piece = Callable[[int, int], NDArray[Any]]
"""Gives the next elements, from the index of the first and their number."""

FILLS = "a number, normal, normal(mean,deviation), uniform(low,high), range or range(start,step)"

_FILL = regex(r"\s*(normal|uniform|range)\s*(?:\((.*)\))?\s*")
_DEFAULTS = Fraction(0), Fraction(1)
_PIECE = 1 << 18


def is_fill(text: str, variables: Variables) -> bool:
    return bool(_FILL.fullmatch(text)) and text.strip() not in variables


def filled(where: str, dtype: np.dtype[Any], length: int, text: str, variables: Variables, seed: int) -> NDArray[Any]:
    """A longer buffer with the same seed starts with the same values."""
    match = _FILL.fullmatch(text)
    assert match
    first, *second = evaluate_all(where, match[2], variables) if match[2] else _DEFAULTS
    if len(second) != 1:
        raise InputError(f"{where}: {match[1]} takes two numbers or none. A fill is {FILLS}.")
    check_fits(where, length * dtype.itemsize)
    # NumPy promises that this generator, unlike its newer one, gives the same numbers in every release.
    random = np.random.RandomState(seed)
    buffer = np.empty(length, dtype)
    try:
        with np.errstate(over="raise"):
            if match[1] == "range":
                piece = _range(where, dtype, length, first, *second)
            else:
                piece = (_normal if match[1] == "normal" else _uniform)(where, dtype, random, first, *second)
            for start in range(0, length, _PIECE):
                buffer[start : start + _PIECE] = piece(start, min(_PIECE, length - start))
    except (OverflowError, FloatingPointError):
        raise InputError(f"{where}: the values do not fit in {dtype}. Use a wider type or smaller numbers.") from None
    return buffer


def _normal(where: str, dtype: np.dtype[Any], random: np.random.RandomState, mean: Fraction, spread: Fraction) -> Piece:
    if spread < 0:
        raise InputError(f"{where}: a standard deviation cannot be negative. Give normal(mean,deviation).")
    if dtype.kind == "f":
        return lambda _, count: random.normal(float(mean), float(spread), count)
    _check_integers(where, dtype, round(mean))
    least, most = np.iinfo(dtype).min, np.nextafter(float(np.iinfo(dtype).max + 1), 0)
    return lambda _, count: random.normal(float(mean), float(spread), count).round().clip(least, most)


def _uniform(where: str, dtype: np.dtype[Any], random: np.random.RandomState, low: Fraction, high: Fraction) -> Piece:
    """`high` itself never comes, so that `uniform(0,n)` gives indices."""
    if low >= high:
        raise InputError(f"{where}: the first bound must be less than the second. Give uniform(low,high).")
    if dtype.kind != "f":
        _check_integers(where, dtype, low, high - 1)
        if high - low == 1:
            raise InputError(f"{where}: only {low} lies in these bounds. Give wider ones, such as uniform(0,100).")
        wide = np.dtype(f"{dtype.kind}8")
        return lambda _, count: random.randint(int(low), int(high), count, wide)
    least, most = dtype.type(float(low)), dtype.type(float(high))
    if float(least) < low:
        least = np.nextafter(least, dtype.type(math.inf))
    if float(most) >= high:
        most = np.nextafter(most, dtype.type(-math.inf))
    if least > most:
        raise InputError(f"{where}: no {dtype} lies in these bounds. Give wider ones.")
    return lambda _, count: random.uniform(float(low), float(high), count).astype(dtype).clip(least, most)


def _range(where: str, dtype: np.dtype[Any], length: int, first: Fraction, step: Fraction) -> Piece:
    if dtype.kind == "f":
        return lambda start, count: float(first) + float(step) * np.arange(start, start + count)
    _check_integers(where, dtype, first, *(first + step * index for index in (1, length - 1) if 0 < index < length))
    origin, stride = (np.uint64(int(number) % 2**64) for number in (first, step))
    return lambda start, count: (origin + stride * np.arange(start, start + count, dtype=np.uint64)).astype(dtype)


def _check_integers(where: str, dtype: np.dtype[Any], *numbers: Fraction | int) -> None:
    if any(number.denominator != 1 for number in numbers):
        raise InputError(f"{where}: a buffer of {dtype} holds whole numbers. Round them with ceil() or floor().")
    if not all(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max for number in numbers):
        raise OverflowError
