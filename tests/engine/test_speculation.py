"""Blocks that could see each other run on several threads if they do not, and leave what they would in order."""

from pathlib import Path

import numpy as np
import pytest

import warpcount
from warpcount.engine.execute.speculation import SpeculativeDispatcher
from warpcount.errors import KernelFault

BLOCKS, THREADS = 800, 64
INDEPENDENT = ["steered_in_place", "reversed_bytes", "float_sums", "histogram_in_place", "own_tickets", "asserting"]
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


@pytest.mark.parametrize("name", INDEPENDENT + DEPENDENT)
def test_any_threads_give_the_outcome_of_one(module, attempts, name):
    kernel = module.kernel(name)
    assert outcome(kernel, 4) == outcome(kernel, 1)
    assert attempts == [4 if name in INDEPENDENT else 0]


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


def test_a_kernel_that_keeps_conflicting_is_left_in_order(attempts):
    kernel = warpcount.load(Path(__file__).with_name("orders.cu")).kernel("tickets")
    for _ in range(4):
        outcome(kernel, 4)
    assert attempts == [0, 0]
