"""A user's test suite."""

import os
import subprocess
import sys

import launcher
import pytest


@pytest.fixture(scope="session")
def model():
    launcher.launch(1)
    yield
    launcher.launch(2)


@pytest.fixture
def data():
    launcher.launch(3)


def test_step(model, data):
    launcher.launch(int(os.environ.get("STEP_BLOCKS", 4)))


@pytest.mark.parametrize("blocks", [5, 6])
def test_sizes(blocks):
    launcher.launch(blocks)


def test_child():
    subprocess.run([sys.executable, "-S", launcher.__file__, "7"], check=True)


def test_profile(warpcount_profile):
    launcher.launch(8)
    assert [launch.grid[0] for launch in warpcount_profile.launches] == [8]


def test_api():
    import warpcount

    module = warpcount.load(os.path.join(os.path.dirname(__file__), "../../../examples/increment.sm_86.sass"))
    module.kernel().count(9, 32, [None, 32])
