"""Sectors and wavefronts, and their ideals, against Nsight Compute's source page."""

import re

import pytest

from recorder.check import launch, load
from recorder.profiler import MEMORY
from recorder.recordings import read_suite

# docs/reference/memory.md says which irregular patterns of these accesses are not followed to the last wavefront.
IRREGULAR = ("copy_", "load_shared_8", "load_shared_16", "load_generic_16")
MOST_IRREGULAR = 6
KERNELS = [case for suite in ("basics", "numeric", "hazards", "triton") for case in read_suite(suite)]
NOTHING = [0] * len(MEMORY)
# Nsight Compute 2025.3 takes P0 to be false in these copies, so it shows too little. tests/engine has the true figures.
MISREAD = re.compile(r"@P0 LDGSTS\S*BYPASS(?!\S*ZFILL)|LDGSTS\S*BYPASS(?!\S*ZFILL).*, !?P0$")


def differences(case):
    result = launch(load(case.cubin), case, "run", case.arguments(), memory=True)
    rows = case["instructions"]
    on_gpu = {address: [rows[column][at] for column in MEMORY] for at, address in enumerate(rows["address"])}
    counted = (
        (row, [getattr(row, column) for column in MEMORY])
        for row in result.instructions
        if not MISREAD.search(row.text)
    )
    return [(row.text, got, want) for row, got in counted if got != (want := on_gpu.get(row.address, NOTHING))]


@pytest.mark.parametrize("case", read_suite("traffic"), ids=str)
def test_each_pattern_costs_what_the_profiler_says(case):
    wrong = differences(case)
    assert len(wrong) <= MOST_IRREGULAR * case["name"].startswith(IRREGULAR), wrong


@pytest.mark.parametrize("case", [case for case in KERNELS if case["kind"] != "racy"], ids=str)
def test_whole_kernels_equal_it_in_the_ideals_too(case):
    assert differences(case) == []
