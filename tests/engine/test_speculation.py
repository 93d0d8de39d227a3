"""Blocks that could see each other run on several threads if they do not, and leave what they would in order."""

import math
from pathlib import Path

import numpy as np
import pytest

import warpcount
from recorder.check import launch
from recorder.recordings import read_suite, recorded_suites
from warpcount.engine.execute import dispatch
from warpcount.engine.execute import speculation as speculating
from warpcount.engine.execute.speculation import SpeculativeDispatcher
from warpcount.engine.launch import race_checks, speculation
from warpcount.errors import KernelFault

RECORDED = [case for suite in recorded_suites() if suite != "large" for case in read_suite(suite)]
BLOCKS, THREADS = 800, 64
INDEPENDENT = ["steered_in_place", "reversed_bytes", "float_sums", "histogram_in_place", "own_tickets", "asserting"]
TAKING_TURNS = ["last_block_sums", "running_total"]
DEPENDENT = [
    "tickets",
    "reads_the_first_block_late",
    "reads_the_last_block_early",
    "reads_its_float_sum",
    "prints_late",
]


@pytest.fixture(scope="module")
def module():
    return warpcount.load(Path(__file__).with_name("orders.cu"))


@pytest.fixture
def attempts(monkeypatch):
    """For each speculative run, the threads that it ended with, or 0 if it gave up."""
    in_order, found = SpeculativeDispatcher.in_order, []

    def noted(self, *args):
        found.append(0)
        in_order(self, *args)
        found[-1] = len(self.runners)

    monkeypatch.setattr(SpeculativeDispatcher, "in_order", noted)
    return found


def buffers(words=BLOCKS * THREADS):
    return [np.random.default_rng(0).integers(0, 1 << 20, words, "u4"), np.zeros(8, "f4")]


def outcome(kernel, threads):
    args = buffers()
    result = kernel.run(BLOCKS, THREADS, args, threads=threads)
    return result.metrics, result.instructions, result.certainty, result.output, [arg.tobytes() for arg in args]


@pytest.mark.parametrize("name", INDEPENDENT + TAKING_TURNS + DEPENDENT)
def test_any_threads_give_the_outcome_of_one(module, attempts, name):
    kernel = module.kernel(name)
    assert outcome(kernel, 4) == outcome(kernel, 1)
    assert attempts == [0 if name in DEPENDENT else 4]


def test_a_count_speculates_on_its_copies(module, attempts):
    kernel, args = module.kernel("own_tickets"), buffers()
    four, one = (kernel.count(BLOCKS, THREADS, args, threads=threads, memory=True) for threads in (4, 1))
    assert (four.metrics, four.certainty, attempts) == (one.metrics, one.certainty, [4])
    np.testing.assert_array_equal(args[0], buffers()[0])


def test_a_fault_is_that_of_the_first_block_to_meet_one(module, attempts):
    left = [buffers(600 * THREADS) for _ in range(2)]
    for args, threads in zip(left, (4, 1), strict=True):
        with pytest.raises(KernelFault, match=r"block \(600,0,0\)"):
            module.kernel("steered_in_place").run(BLOCKS, THREADS, args, threads=threads)
    assert attempts == [0]
    np.testing.assert_array_equal(left[0][0], left[1][0])


def test_after_a_conflict_blocks_take_turns(attempts):
    kernel = warpcount.load(Path(__file__).with_name("orders.cu")).kernel("reads_the_first_block_late")
    assert outcome(kernel, 4) == outcome(kernel, 4)
    assert attempts == [0, 4]


def test_a_kernel_that_keeps_conflicting_is_left_in_order(attempts):
    kernel = warpcount.load(Path(__file__).with_name("orders.cu")).kernel("tickets")
    for _ in range(4):
        outcome(kernel, 4)
    assert attempts == [0, 0]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(1, 200))])
def test_blocks_that_meet_at_random(module, attempts, monkeypatch, seed):
    """Most accesses are to a block's own words, which border on the next block's. A few go anywhere."""
    monkeypatch.setattr(speculation, "_MOST_FAILURES", math.inf)
    monkeypatch.setattr(speculation, "COST_OF_CLAIM", 0)
    rng, blocks, length = np.random.default_rng(seed), 400, 6
    for strays in (0, 1, 2, 20):
        script = rng.integers(0, [4, 40, 65, 300], (blocks, length, 4), "u4")
        script[:, :, 1] += 103 * np.arange(blocks, dtype="u4")[:, None]
        for block in rng.integers(0, blocks, strays):
            script[block, -1, :2] = rng.integers(0, [5, 103 * blocks])
        left = [buffers(65536 + blocks * THREADS)[0] for _ in range(2)]
        for data, threads in zip(left, (8, 1), strict=True):
            module.kernel("scripted").run(blocks, THREADS, [data, script, length], threads=threads)
        np.testing.assert_array_equal(*left)
    assert len(attempts) == 4


@pytest.mark.thorough
@pytest.mark.parametrize("case", RECORDED, ids=str)
def test_recorded_launches_with_any_threads(case, monkeypatch):
    """With slices so short that all but the smallest launches speculate."""
    for each in (dispatch, speculating):
        monkeypatch.setattr(each, "SLICE", 600)
    monkeypatch.setattr(race_checks, "FIRST_INSTRUCTIONS", 600)
    monkeypatch.setattr(speculation, "LEAST_INSTRUCTIONS", 0)
    monkeypatch.setattr(speculation, "COST_OF_CLAIM", 0)
    found = []
    for threads in (8, 1):
        args = case.arguments()
        result = launch(warpcount.load(case.cubin), case, "run", args, threads=threads)
        found.append((result.instructions, result.certainty, [np.asarray(arg).tobytes() for arg in args]))
    assert found[0] == found[1]
