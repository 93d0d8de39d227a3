"""Which blocks are simulated, and on how many SMs, so that the cost does not grow with the grid."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

EFFORT = 1_200_000
"""The words of trace that one simulation should take: one for each instruction, and one for each line it touches."""
_MOST_EFFORTS = 4
_MOST_SMS, _MOST_BLOCKS = 8, 2000
_BUSY_FACTOR, _IDLE_PROBES = 4, 16
_GOLDEN = (math.sqrt(5) - 1) / 2


class Sample(NamedTuple):
    blocks: list[int]
    """Their numbers, in the order in which they start."""
    sms: int
    resident: int
    """The blocks that these SMs hold at once."""
    stands_for: int
    """The blocks that they would run in the whole launch."""
    most_words: int
    """Of one warp's trace. The rest is taken to go as fast."""


def pilots(blocks: int) -> list[int]:
    """The few whose traces show how much work a block is."""
    return sorted({0, blocks // 3, blocks * 3 // 5, blocks - 1})


def busy_blocks(blocks: int, words: Sequence[float], words_of: Callable[[list[int]], Sequence[float]]) -> int:
    """Those at the grid's start that work, if most of the rest end at once. `words` are of the pilots' traces.

    A sample of the whole grid could miss them all.
    """
    idle = words[-1]
    if blocks == 1 or words[0] < _BUSY_FACTOR * idle or (blocks > 3 and words[-2] != idle):
        return blocks
    busy = bisect_left(range(blocks), True, 1, key=lambda block: words_of([block])[0] == idle)
    rest = [busy + block for block in _spread(blocks - busy, min(blocks - busy, _IDLE_PROBES))]
    return busy if all(each == idle for each in words_of(rest)) else blocks


def first_blocks(grid: tuple[int, int, int], blocks: int) -> tuple[int, int, int]:
    """The largest part of the grid that is a box, and lies among so many of its first blocks."""
    width, height, _ = grid
    return min(width, blocks), min(height, max(blocks // width, 1)), max(blocks // (width * height), 1)


def neighbours(grid: tuple[int, int, int], furthest: int) -> tuple[int, list[int]]:
    """A block inside the grid, and those before it that are likeliest to touch the same lines."""
    width, height, depth = grid
    subject = min(width // 2 | 1, width - 1) + width * (height // 2 + height * (depth // 2))
    distances = sorted({1, 2, 8, 16, width, width * height})
    return subject, [subject - distance for distance in distances if distance <= min(subject, furthest)]


def choose(blocks: int, warps: int, words: float, sms: int, per_sm: int, effort: int = EFFORT) -> Sample:
    """`words` is the length of a typical block's traces."""
    each = math.ceil(blocks / sms)
    affordable = min(int(effort / words), _MOST_BLOCKS)
    used = max(min(affordable // each, _MOST_SMS, blocks), 1)
    due = used if blocks < sms else math.ceil(blocks * used / sms)
    resident = used * per_sm
    # Whole waves are left out, so that the last one is as full as in the launch.
    spare_waves = max((due - max(affordable, resident + 1)) // resident, 0)
    count = due - spare_waves * resident
    most = _MOST_EFFORTS * effort
    most_words = most // (count * warps) if count * words > most else most
    return Sample(_spread(blocks, count), used, resident, due, most_words)


def _spread(blocks: int, count: int) -> list[int]:
    """One from each equal part of the grid, at places that no row length repeats."""
    edges = [blocks * part // count for part in range(count + 1)]
    return [edges[part] + int((edges[part + 1] - edges[part]) * ((part * _GOLDEN + 0.5) % 1)) for part in range(count)]
