"""With unknown data, division and its kin are taken to go their usual way."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import warpcount
from warpcount import InputError

TIME = "gpu__time_duration.sum"
UNKNOWN = [None, None, None, 100]
OTHERS = [
    pytest.param(arch, marks=pytest.mark.thorough) for arch in ("sm_75", "sm_80", "sm_86", "sm_89", "sm_100", "sm_120")
]


@cache
def module(arch="sm_90"):
    return warpcount.load(Path(__file__).with_name("slow_paths.cu"), arch=arch)


def ordinary(dtype):
    return [np.zeros(100, dtype), np.linspace(2, 9, 100).astype(dtype), np.linspace(7, 3, 100).astype(dtype), 100]


def figures(result):
    return [
        (row.inst_executed, row.thread_inst_executed, row.memory_l2_theoretical_sectors_global)
        for row in result.instructions
    ]


@pytest.mark.parametrize("arch", ["sm_90", *OTHERS])
@pytest.mark.parametrize(
    ("name", "dtype"), [("floats", "f4"), ("doubles", "f8"), ("integers", "i8"), ("known_index", "f4")]
)
def test_the_count_is_that_of_ordinary_data_and_says_what_it_assumed(name, dtype, arch):
    kernel = module(arch).kernel(name)
    assumed = kernel.count(1, 64, UNKNOWN, memory=True)
    assert figures(assumed) == figures(kernel.count(1, 64, ordinary(dtype), memory=True))
    assert assumed.certainty == "approximate"
    assert any("assumed not taken" in doubt.reason for doubt in assumed.doubts)


def test_the_time_is_that_of_ordinary_data_and_says_what_it_assumed():
    kernel = module().kernel("floats")
    assumed, given = (kernel.time(1, 64, args, what_ifs=False) for args in (UNKNOWN, ordinary("f4")))
    assert assumed.metrics[TIME] == pytest.approx(given.metrics[TIME], rel=0.05)
    assert "assumed not taken" in " ".join(assumed.notes) and "assumed" not in " ".join(given.notes)


def test_a_slow_path_that_known_numbers_take_is_counted():
    result = module().kernel("known_divisor").count(1, 64, UNKNOWN)
    assert result.certainty == "exact"
    assert any(row.inst_executed for row in result.instructions if row.opcode == "CALL")


def test_nothing_is_assumed_of_a_division_that_never_runs():
    assert module().kernel("floats").count(1, 64, [None, None, None, 0]).certainty == "exact"


@pytest.mark.parametrize("name", ["guarded_division", "guarded_by_zero", "guarded_call", "skips_nan"])
def test_a_branch_of_the_kernel_itself_still_needs_its_data(name):
    with pytest.raises(InputError, match="which is unknown"):
        module().kernel(name).count(1, 64, UNKNOWN)


def test_a_large_grid_is_counted_by_formula_when_only_assumed_branches_read_a_predicate():
    light = warpcount.load(Path(__file__).parents[2] / "examples" / "falloff.cu").kernel()
    one, many = (light.count(grid, 256, [None] * 3).metrics["smsp__inst_executed.sum"] for grid in (1, 4096))
    assert many == 4096 * one
