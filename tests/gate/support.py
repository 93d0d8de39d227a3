"""What the gate's tests share: mostly, saved results with chosen figures."""

import json
import os
import shutil
from pathlib import Path

import pytest

SAVED = Path(__file__).parents[1] / "results" / "schema1"
SECTORS = "memory_l2_theoretical_sectors_global"
WAVEFRONTS = "memory_l1_wavefronts_shared"

needs_cmake = pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("make")) and not os.environ.get("CI"), reason="needs CMake and make"
)


def launch(kernel="blur", sectors=(100, 100), spills=0, registers=32, first_line=1, **metrics):
    """It has a row on a line of its own for each of `sectors`. The last one is the spill."""
    texts = {first_line + at: f"statement{at};" for at in range(len(sectors))}
    rows = [
        {"address": 16 * at, "opcode": "LDG", "text": "LDG R0, [R2]", "source": [{"file": "src/k.cu", "line": line}]}
        | {"inst_executed": 10, "thread_inst_executed": 320, "thread_inst_executed_true": 320, SECTORS: amount}
        | {"is_spill": bool(spills) and line == max(texts)}
        for at, (line, amount) in enumerate(zip(texts, sectors, strict=True))
    ]
    totals = {"smsp__inst_executed.sum": 10 * len(rows), SECTORS: sum(sectors), "flop_count_sp": 50}
    return json.loads((SAVED / "count.json").read_text()) | {
        "kernel": kernel,
        "arch": "sm_86",
        "demangled": kernel,
        "instructions": rows,
        "loops": [],
        "metrics": totals | {WAVEFRONTS: 8, f"{WAVEFRONTS}_ideal": 8} | metrics,
        "sources": {"src/k.cu": texts},
        "resources": {"registers": registers, "shared": 0, "local": 0, "spill_stores": spills, "spill_loads": 0},
    }


def suite(**tests):
    launches = [one for some in tests.values() for one in some]
    return json.loads((SAVED / "run.json").read_text()) | {
        "launches": launches,
        "launched": len(launches),
        "tests": [{"name": name} for name in tests],
        "launch_tests": [index for index, some in enumerate(tests.values()) for _ in some],
    }


def names_by_blocks(result):
    names = [None if index is None else result["tests"][index]["name"] for index in result["launch_tests"]]
    return sorted(zip((launch["grid"][0] for launch in result["launches"]), names, strict=True))
