"""`warpcount time`, from the command line to its reports."""

import csv
import json
import re

import pytest
from cli.installed import refusal, warpcount
from msgspec.structs import replace
from results.saved import SAVED

from warpcount import read_result
from warpcount.native.layout.timing import Stall
from warpcount.report import prediction
from warpcount.report.formats import render
from warpcount.results.timing import DURATION, Roofline

TILED = ["transpose.cu", "--kernel", "tiled", "--grid", "32,32", "--block", "32,8", "--arg", "_", "--arg", "_"]
MATMUL = read_result(next(path for path in SAVED if path.stem == "time"))


def test_the_time_then_the_limit_then_the_mend_then_the_waits(tmp_path):
    saved, table = tmp_path / "time.json", tmp_path / "time.csv"
    output = warpcount("time", *TILED, "--arg", "1024", "-o", saved, "-o", table).stdout
    result = read_result(saved)
    time = f"{result.metrics[DURATION] / 1000:.3g} us"
    assert output.startswith(f"{time} predicted on H100 (expected error {result.expected_error:.0%})\n")
    in_order = [
        "Limited by ",
        r"Bank conflicts at transpose.cu:17: up to [\d.]+ times faster",
        r"long_scoreboard +Data from global",
        r"%  transpose.cu:15 +long_scoreboard",
        r"STS [^\n]* long_scoreboard",
        r"4.0 MiB read from DRAM",
        r"executed, and [\d,]+ issued",
    ]
    assert re.search(".*".join(in_order), output, re.S)
    assert "exact" not in output and "NOP" not in output and len(output.splitlines()) < 55
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert sum(int(row["stall_barrier"]) for row in rows) == prediction.waits(result.instructions)["barrier"] > 0


def test_an_address_from_an_unknown_argument_names_it():
    assert re.search(r"The time depends on .* argument 2, which is unknown", refusal("time", *TILED, "--arg", "_"))


def test_a_sweep_on_an_uncalibrated_gpu_with_warm_caches(tmp_path):
    launch = ["increment.sm_86.sass", "--grid", "n/256", "--block", "256", "--arg", "_", "--arg", "n", "--warm"]
    output = warpcount("time", *launch, "--sweep", "n=256,2**24,2**26", "-o", tmp_path / "sweep.json").stdout
    assert output.splitlines()[0].endswith("(uncalibrated)")
    sweep = json.loads((tmp_path / "sweep.json").read_text())
    assert (sweep["caches"], sweep["expected_error"], len(sweep["notes"])) == ("warm", None, 1)
    assert [point["limiter"] for point in sweep["points"]] == ["launch", "block scheduler", "block scheduler"]
    assert sweep["exponent"] == pytest.approx(1, abs=0.1)


def test_every_stall_reason_has_its_meaning():
    assert set(prediction.STALL_MEANINGS) == {reason.name.lower() for reason in Stall}


@pytest.mark.parametrize(
    ("dram_bytes", "ending"),
    [
        (4e6, "0.25 FLOPs a byte of DRAM traffic. That is 50.0% of the 500 GFLOP/s that DRAM's 2.0 TB/s allows."),
        (
            1e3,
            "1,000 FLOPs a byte of DRAM traffic. That is 0.5% of the 50.0 TFLOP/s that the arithmetic's peak allows.",
        ),
        (0, "FP32 arithmetic. That is 0.5% of the 50.0 TFLOP/s that the arithmetic's peak allows."),
    ],
)
def test_the_roofline_names_the_lower_roof(dram_bytes, ending):
    result = replace(MATMUL, metrics={DURATION: 4000}, roofline=Roofline("FP32", 1e6, dram_bytes, 50e12, 2e12))
    sentence = prediction.roofline_sentence(result)
    assert sentence.startswith("250 GFLOP/s of FP32") and sentence.endswith(ending)


def test_markdown_and_jupyter_open_with_the_time():
    assert re.match(r"\*\*[\d.]+ us\*\* predicted on H100", render(MATMUL, "markdown").decode())
    assert "Why a warp waits" in MATMUL._repr_html_()
