"""What a prediction says, and what it needs."""

from pathlib import Path

import numpy as np
import pytest

import warpcount
from warpcount.results.timing import ACHIEVED_OCCUPANCY, CYCLES, DRAM_READ, EXECUTED, ISSUED

SOURCE = Path(__file__).with_name("costs.cu")


@pytest.fixture(scope="module")
def kernel():
    return warpcount.load(SOURCE, arch="sm_90").kernel


@pytest.mark.parametrize(
    ("name", "kind", "slow", "fast", "text"),
    [
        ("strided", "uncoalesced", [None, None, 32], [None, None, 1], "in[INDEX * stride]"),
        ("banked", "bank-conflicts", [None, 32], [None, 33], "sum += tile"),
        ("tallied", "atomics", [None, 31], [None, 2**16 - 1], "atomicAdd"),
    ],
)
def test_a_what_if_names_its_line_and_gains_what_the_mend_does(kernel, name, kind, slow, fast, text):
    before, after = (kernel(name).time(8192, 256, args) for args in (slow, fast))
    best = before.what_ifs[0]
    assert best.kind == kind and kind not in [one.kind for one in after.what_ifs]
    assert text in SOURCE.read_text().splitlines()[best.source[0].line - 1]
    assert best.speedup == pytest.approx(before.metrics[CYCLES] / after.metrics[CYCLES], rel=0.2)
    assert best.speedup > 2


def test_a_few_busy_blocks_are_found_among_many_that_exit_at_once(kernel):
    tight, loose = (kernel("bounded").time(grid, 256, [None, None, 1024], what_ifs=False) for grid in (4, 128))
    assert loose.metrics[CYCLES] == pytest.approx(tight.metrics[CYCLES], rel=0.02)
    assert "The last 124 blocks exit at once" in loose.notes[0]


def test_addresses_from_a_buffer_need_its_data(kernel):
    gathered, count = kernel("gathered"), 1 << 20
    with pytest.raises(warpcount.InputError, match="argument 0"):
        gathered.time(count // 256, 256, [None, None, None])
    in_order = np.arange(count, dtype="i4")
    shuffled, out = np.random.default_rng(0).permutation(in_order), np.zeros(count, "f4")
    near, far = (
        gathered.time(count // 256, 256, [places, np.ones(count, "f4"), out]) for places in (in_order, shuffled)
    )
    assert far.metrics[CYCLES] > 1.5 * near.metrics[CYCLES]
    assert not out.any()


def test_a_larger_grid_takes_longer_from_the_same_sample(kernel):
    small, large, again = (kernel("strided").time(grid, 256, [None, None, 1]) for grid in (10**5, 10**6, 10**6))
    assert large == again
    assert large.metrics[CYCLES] == pytest.approx(10 * small.metrics[CYCLES], rel=0.1)
    assert large.simulated_blocks < 2 * small.simulated_blocks
    assert large.metrics[DRAM_READ] == pytest.approx(4 * 256 * 10**6, rel=0.01)
    assert large.metrics[EXECUTED] == kernel("strided").count(10**6, 256, [None, None, 1]).metrics[EXECUTED]


def test_warm_caches_spare_dram_only_what_fits(kernel):
    def read(grid, warm):
        return kernel("strided").time(grid, 256, [None, None, 1], warm=warm, what_ifs=False).metrics[DRAM_READ]

    assert read(4096, warm=True) == 0 < read(4096, warm=False)
    assert read(10**6, warm=True) == read(10**6, warm=False)


def test_issued_instructions_move_with_occupancy_and_executed_ones_do_not(kernel):
    full, low = (kernel("strided").time(8192, 256, [None, None, 1], shared).metrics for shared in (0, 48 << 10))
    assert full[EXECUTED] == low[EXECUTED] < low[ISSUED] < full[ISSUED]
    assert low[ACHIEVED_OCCUPANCY] <= 50 < full[ACHIEVED_OCCUPANCY]


def test_blocks_that_wait_for_each_other(kernel):
    out = np.zeros(64 * 128, "i4")
    alone = kernel("strided").time(64, 128, [None, None, 1]).metrics[EXECUTED]
    in_grid = kernel("across_grid").time(64, 128, [out], cooperative=True)
    assert in_grid.metrics[EXECUTED] > alone and any("other blocks" in note for note in in_grid.notes)
    in_pairs = kernel("across_cluster").time(64, 128, [out], cluster=2)
    assert in_pairs.metrics[EXECUTED] == kernel("across_cluster").count(64, 128, [out], cluster=2).metrics[EXECUTED]


def test_a_gpu_that_nobody_measured_has_no_expected_error():
    result = warpcount.load(SOURCE, arch="sm_86").kernel("strided").time(4096, 256, [None, None, 1])
    assert (result.calibration, result.expected_error) == ("uncalibrated", None)
