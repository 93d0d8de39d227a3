"""Python programs against their runs on an H100, and whole models against PyTorch on the CPU.

recorded.json has what each printed, and each launch's grid, block and counter over two runs, with the packages in
requirements.txt. scripts/test_frameworks.sh installs those and names their Python in WARPCOUNT_FRAMEWORKS.
"""

import json
import os
import re
import subprocess
import sys
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from host.running import TOTAL, run

HERE = Path(__file__).parent
PYTHON = os.environ.get("WARPCOUNT_FRAMEWORKS")
RECORDED = json.loads((HERE / "recorded.json").read_text())
REAL = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")

pytestmark = pytest.mark.skipif(not PYTHON, reason="run scripts/test_frameworks.sh")


@pytest.mark.parametrize("name", RECORDED)
def test_a_program_prints_and_counts_what_the_gpu_did(name):
    done, recorded = run("--gpu", "H100", PYTHON, HERE / name), RECORDED[name]
    assert REAL.sub("#", done.stdout) == REAL.sub("#", recorded["stdout"])
    printed, wanted = (list(map(float, REAL.findall(text))) for text in (done.stdout, recorded["stdout"]))
    assert printed == pytest.approx(wanted, rel=2e-3 if recorded["uses_library"] else 2e-5)
    assert bool(done.result["library_calls"]) == recorded["uses_library"]

    ours, theirs = done.result["launches"], recorded["launches"]
    shapes = [str([one["grid"], one["block"]]) for one in ours], [str(one[:2]) for one in theirs]
    blocks = SequenceMatcher(None, *shapes, autojunk=False).get_matching_blocks()
    pairs = [(ours[a + step], theirs[b + step][2]) for a, b, size in blocks for step in range(size)]
    assert len(pairs) == len(theirs)
    exact = [(launch["metrics"][TOTAL], counters) for launch, counters in pairs if launch["certainty"] == "exact"]
    assert all([total] == counters for total, counters in exact)
    assert len(exact) >= len(pairs) / 2


@pytest.mark.parametrize("name", ["torch_layers.py", "torch_resnet.py", "torch_transformer.py"])
def test_a_model_gives_what_it_gives_on_the_cpu(name):
    """Each program compares the two itself, and fails if they differ."""
    assert run(PYTHON, HERE / name).result["library_calls"]


def test_tritons_autotuner_chooses_the_tile_that_an_h100_runs_fastest():
    """It takes 195 us there, and the next best 227 us."""
    fastest = run("--time", PYTHON, HERE / "triton_autotune.py", 4096).stdout.splitlines()[0]
    assert fastest.endswith(" us 128 256 64 8 3")
    assert float(fastest.split()[0]) == pytest.approx(195, rel=0.1)


def test_tritons_products_on_blackwell():
    launches = run("--gpu", "B200", PYTHON, HERE / "triton_blackwell.py").result["launches"]
    assert [launch["metrics"]["flop_count_tensor"] for launch in launches] == [2 * 256**3] * 4
    assert "exact" not in [launch["certainty"] for launch in launches]


@pytest.mark.parametrize("name", ["tensor_arguments.py", "triton_compare.py"])
def test_the_python_interface_with_pytorch_and_triton(name):
    """Each program checks its own results."""
    subprocess.run([PYTHON, HERE / name], env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}, check=True)
