import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_table_of_opcodes_is_current():
    page = runpy.run_path(str(ROOT / "docs/opcodes.py"))["page"]()
    assert (ROOT / "docs/reference/opcodes.md").read_text() == page, "run python docs/opcodes.py"


def test_the_recorded_kernels_are_covered_in_full():
    command = [sys.executable, ROOT / "benchmarks/coverage.py", ROOT / "tests/hardware/cubins/groups.cubin"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("sm_90: 100.0000% of ")
    assert printed.endswith("100.00% of 6 kernels\n")
