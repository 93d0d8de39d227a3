"""Whether undefined values matter. Correct code reads them all the time, as in a tile's unused end, and drops them.

The launch runs again with other values in their place. They matter if it then stores something else, or faults.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from warpcount.checking.rules import Rules
from warpcount.checking.watcher import Watcher
from warpcount.errors import InputError, KernelFault

_POISONS = (0xFFC5A3B7, 0x4B3C614E)
"""A negative odd integer that is also a NaN, and a large even one that is also a large real number."""
_MOST_TRIED_ALONE = 12

Sites = frozenset[int]


def those_that_matter(
    watcher: Watcher, rules: Rules, suspects: Sequence[Sites], rerun: Callable[[], None]
) -> list[Sites]:
    """Each suspect is the instructions of one source line. The launch has just run with the watcher."""
    first_digest, everything = watcher.checker.digest, frozenset().union(*suspects)

    @cache
    def digest_with(poison: int, sites: Collection[int]) -> int | None:
        watcher.restart()
        watcher.checker.poison = poison
        try:
            for site in sites:
                rules.table[site].is_poisoned = True
            rerun()
        except (KernelFault, InputError):
            return None
        finally:
            for site in sites:
                rules.table[site].is_poisoned = False
        return watcher.checker.digest

    def matters(sites: Sites) -> bool:
        digests = (digest_with(poison, sites) for poison in _POISONS)
        return any(digest != first_digest and digest != digest_with(0, sites) for digest in digests)

    with watcher.undone():
        if not matters(everything):
            return []
        guilty = [sites for sites in suspects[:_MOST_TRIED_ALONE] if matters(sites)]
        return guilty or list(suspects[_MOST_TRIED_ALONE:] or suspects)
