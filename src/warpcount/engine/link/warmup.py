"""Swaps a program's compact handlers for optimised ones, once they have run often enough to pay for that."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.compile.jit import jit
from warpcount.ir.recipes import Recipe
from warpcount.native.layout.code import Count

WARM = 150_000
"""The executions of a handler, in all the programs of a process, after which it is optimised."""
_BUSY = 2_000_000
_LEAST_SHARE = 1e-4
"""In a program that has executed so many instructions, such a share is enough: the cache serves later runs too."""
_GROWTH = 1 / 16
"""A look takes time in proportion to the ops, so they come ever more rarely."""


class Warmup:
    def __init__(self, ops: NDArray[np.void], counters: NDArray[np.intp], recipe_of: Callable[[str], Recipe]) -> None:
        self._ops, self._counters, self._recipe_of = ops, counters, recipe_of
        self._executed = self._seen = 0

    def note(self, executed: int, counts: NDArray[np.int64]) -> bool:
        """So many more instructions ran, in about the proportions of these counters. Whether it changed a handler."""
        self._executed += executed
        unseen = self._executed - self._seen
        if unseen < max(WARM, _GROWTH * self._seen):
            return False
        self._seen = self._executed
        by_site = counts[self._counters, Count.EXECUTIONS].astype(float)
        handlers, has_changed = self._ops["handler"], False
        addresses, owners = np.unique(handlers, return_inverse=True)
        shares = np.bincount(owners, by_site[self._ops["site"]]) / max(by_site.sum(), 1)
        for address, share in zip(addresses.tolist(), shares.tolist(), strict=True):
            if (handler := jit().compact.get(address)) is not None:
                handler.executions += share * unseen
                if handler.executions >= WARM or (self._executed >= _BUSY and share >= _LEAST_SHARE):
                    handlers[handlers == address], has_changed = jit().optimised(handler.symbol, self._recipe_of), True
        return has_changed
