"""Hands out spans of addresses, the same ones on every run."""

import bisect
from collections import deque

ALIGNMENT = 512
GAP = 512
"""Nothing lies this close after a span, so an overrun is a fault and not a neighbour's data."""


class Heap:
    def __init__(self, start: int, size: int, alignment: int = ALIGNMENT) -> None:
        self._alignment = alignment
        self._holes = [(start + self.footprint(0), start + size)]
        """Start and end, in order, with no two adjacent."""
        self.most_quarantined = 0
        """So many freed spans are kept out of use while there is other room, so that a stale pointer faults."""
        self._quarantined: deque[tuple[int, int]] = deque()

    def footprint(self, size: int) -> int:
        return -(-(size + GAP) // self._alignment) * self._alignment

    def take(self, size: int) -> int | None:
        need = self.footprint(size)
        # The last hole is the untouched rest. A short search keeps a fragmented heap fast.
        recent = range(max(len(self._holes) - 32, 0), len(self._holes))
        for indices in (recent, range(len(self._holes))):
            for index in indices:
                start, end = self._holes[index]
                if end - start >= need:
                    self._holes[index : index + 1] = [(start + need, end)] if end - start > need else []
                    return start
        if not self._quarantined:
            return None
        while self._quarantined:
            self._release(*self._quarantined.popleft())
        return self.take(size)

    def give_back(self, start: int, size: int) -> None:
        self._quarantined.append((start, size))
        if len(self._quarantined) > self.most_quarantined:
            self._release(*self._quarantined.popleft())

    def _release(self, start: int, size: int) -> None:
        end = start + self.footprint(size)
        first = last = bisect.bisect(self._holes, (start, end))
        if first and self._holes[first - 1][1] == start:
            first -= 1
            start = self._holes[first][0]
        if last < len(self._holes) and self._holes[last][0] == end:
            end = self._holes[last][1]
            last += 1
        self._holes[first:last] = [(start, end)]
