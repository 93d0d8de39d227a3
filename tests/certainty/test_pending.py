"""A lane's oldest work becomes one, which keeps all that a race would be judged by."""

import random

import numpy as np

from warpcount.certainty.footprints import Footprint, Reach, joined, part_of
from warpcount.certainty.pending import Earlier, Pending
from warpcount.certainty.ranges import ByteTaints

BRANCHES_ON_ALL = Reach(frozenset([None]), frozenset(), (), (), False)


def test_taking_work_in_by_turns_equals_joining_it_at_once():
    rng, allocations = random.Random(0), [ByteTaints(1024) for _ in range(40)]

    def part():
        start = rng.randrange(1000)
        return part_of(rng.choice(allocations), np.array([[start, start + 8]]))

    works = [Pending("a launch", Footprint((part(), part()), (part(),), (), BRANCHES_ON_ALL)) for _ in range(120)]
    for work, serial in zip(works, rng.sample(range(120), 120), strict=True):
        work.serials.append(serial)
        work.launches.append(1000 + serial)
    earlier = Earlier()
    for start in range(0, 120, 20):
        earlier.take_in(works[start : start + 20], allocations[:3] if start == 100 else ())
        assert start != 40 or earlier.footprint.reads  # a look between two turns changes nothing

    def expected(parts_of):
        return set(joined(tuple(p for work in works for p in parts_of(work) if p.taints not in allocations[:3])))

    assert set(earlier.footprint.reads) == set(earlier.deciding) == expected(lambda work: work.footprint.reads)
    assert set(earlier.footprint.writes) == expected(lambda work: work.footprint.writes)
    assert set(earlier.may_write) == expected(lambda work: work.may_write)
    assert list(zip(earlier.serials, earlier.launches, strict=True)) == [(n, 1000 + n) for n in range(120)]
