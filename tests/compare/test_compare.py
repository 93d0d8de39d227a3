"""Versions of a kernel in one table."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli.installed import refusal, warpcount
from msgspec.structs import replace
from results.saved import SAVED

from warpcount import InputError, compare, load, read_result
from warpcount.cli.vary import variations
from warpcount.comparison.agreement import Buffer, outputs_of
from warpcount.report.formats import render
from warpcount.results.launch import SECTORS, TOTAL

SOURCE = Path(__file__).with_name("versions.cu")
CUBINS = Path(__file__).parents[1] / "hardware" / "cubins"
BY_COMMAND = {path.stem: path for path in SAVED}
N = 100


def arguments():
    return [np.random.RandomState(0).normal(size=8 * N).astype("f4"), np.zeros(N, "f4"), N]


def outcomes(result):
    return {variant.name: variant.failure or variant.outputs.agreement for variant in result.variants}


def test_a_version_that_does_not_build_or_faults_keeps_its_row(tmp_path):
    launch = ["--grid", "ceil(n/64)", "--block", 64, "--arg", "f32[8*n]=normal", "--arg", "f32[n]", "--arg", "n"]
    varied = ["--vary", "MISTAKE=0,1,...,3", "--vary", f"n={N}", "-DCOUNT=8", "-k", "sums<false>"]
    files = [option for kind in ("json", "csv", "md") for option in ("-o", tmp_path / f"table.{kind}")]
    shown = warpcount("compare", SOURCE, *launch, *varied, *files, status=1).stdout
    result = read_result(tmp_path / "table.json")
    assert outcomes(result) == {
        "MISTAKE=0": "reference",
        "MISTAKE=1": "different",
        "MISTAKE=2": "fault",
        "MISTAKE=3": "build",
    }
    assert [variant.failure for variant in result.variants] == [None, None, "fault", "build"]
    assert "The outputs of MISTAKE=1 differ" in shown and "Element 99 is 0," in shown
    assert "Out of bounds" in shown and "no such mistake" in (tmp_path / "table.md").read_text()
    *_, faulted, unbuilt = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert int(faulted[TOTAL]) > 0 and unbuilt[TOTAL] == unbuilt["registers"] == ""


def test_the_kernels_of_a_file_share_a_launch_and_leave_its_arrays_alone():
    args = arguments()
    result = compare(SOURCE, 2, 64, args, flags=["-DCOUNT=8"])
    assert sorted(outcomes(result).values()) == ["close", "reference"] and result.outputs_agree
    assert not args[1].any()
    kernel = load(SOURCE, flags=["-DCOUNT=8"]).kernel(result.best.name)
    assert result.best.metrics.items() >= kernel.count(2, 64, args, memory=True).metrics.items()
    assert result.best.time == kernel.time(2, 64, args, what_ifs=False).metrics["gpu__time_duration.sum"]
    assert compare(SOURCE, 2, 64, args, flags=["-DCOUNT=8"], tolerance=0).outputs_agree is False


def test_varied_names_multiply_and_the_fastest_comes_first():
    """COUNT is a macro because the source needs it, and n is none because that would break it."""
    vary = {"COUNT": [8], "n": [1 << 18, 1 << 12], "block": [32, 256]}
    grid, args = lambda meta: meta["n"] // meta["block"], lambda meta: [None, None, meta["n"]]
    result = compare(SOURCE, grid, args=args, kernel="sums<true>", vary=vary)
    assert [variant.name for variant in result.variants[2:]] == ["n=262144 block=256", "n=262144 block=32"]
    assert (result.ranked_by, result.outputs_agree) == ("time", None)
    assert [variant.time for variant in result.variants] == sorted(variant.time for variant in result.variants)


@pytest.mark.thorough
def test_a_cap_on_registers_is_kept():
    options = {"kernel": "sums<true>", "flags": ["-DCOUNT=64"], "sort": "registers"}
    capped, free = compare(SOURCE, block=256, vary={"maxrregcount": ["none", 24]}, **options).variants
    assert (capped.name, capped.time) == ("maxrregcount=24", None) and capped.registers <= 24 < free.registers


def test_saved_counts_are_ranked_by_memory_too_and_lack_what_was_not_saved():
    saved = read_result(BY_COMMAND["count"])
    lean, wasteful = (
        replace(saved, metrics={TOTAL: total, SECTORS: sectors}) for total, sectors in ((900, 100), (700, 800))
    )
    result = compare({"wasteful": wasteful, "lean": lean})
    assert ([variant.name for variant in result.variants], result.ranked_by) == (["lean", "wasteful"], "work")
    assert "wasteful moves 8.00x the sectors" in str(result)
    first = json.loads(render(result, "json"))["variants"][0]
    assert first["registers"] is first["bank_conflicts"] is first["limiter"] is None
    assert compare([wasteful, lean], sort="instructions").best.executed == 700


def test_a_saved_program_gives_its_launches_alone_and_its_total_among_others():
    program = read_result(BY_COMMAND["run"])
    assert [variant.name for variant in compare(program, kernel="twice").variants] == [
        "twice grid=1 block=32",
        "twice grid=1 block=64",
    ]
    totals = compare({"whole": program, "part": replace(program, launches=program.launches[:1])})
    assert [(one.name, one.executed) for one in totals.variants][1] == ("whole", program.metrics[TOTAL])


def test_the_configurations_in_tritons_cache_bring_their_launches(tmp_path):
    for entry, shared in (("A", 16), ("B", 100_000)):
        (tmp_path / entry).mkdir()
        shutil.copy(CUBINS / "tl_softmax.cubin", tmp_path / entry)
        metadata = {"num_warps": 4, "num_stages": 1 + (shared > 16), "shared": shared}
        (tmp_path / entry / "tl_softmax.json").write_text(json.dumps(metadata))
    result = compare(tmp_path, 4096, args=[None, None, 781])
    assert [(one.name, one.occupancy.blocks_per_sm) for one in result.variants] == [
        ("num_stages=1", 16),
        ("num_stages=2", 2),
    ]


@pytest.mark.parametrize(
    ("ours", "theirs", "dtype", "agreement"),
    [
        ([1, np.nan, np.inf], [1, np.nan, np.inf], "f4", "identical"),
        ([1000, 1e-5], [1000.01, -1e-5], "f4", "close"),
        ([1000, 1e-5], [1000.01, -1e-5], "f8", "different"),
        ([1, np.nan], [1, 2], "f4", "different"),
        ([1, 2], [1, np.inf], "f2", "different"),
        ([0, 1e-30], [0, 0], "f4", "different"),
        ([2**60 + 1], [2**60], "i8", "different"),
        ([1, 2, 3], [1, 2], "i4", "incomparable"),
    ],
)
def test_when_outputs_agree(ours, theirs, dtype, agreement):
    left, reference = ({0: Buffer(np.array(values, dtype), True)} for values in (ours, theirs))
    assert outputs_of(left, reference, None).agreement == agreement


def test_the_values_of_a_varied_name():
    varied = variations(["T=float, Tile<8,8>", "N=1<<4,2^5,0x40,2.0", "B=64,128,...,512", "block=16x16", "ON=true"])
    assert list(varied.values()) == [
        ["float", "Tile<8,8>"],
        [16, 32, 64, "2.0"],
        [64, 128, 256, 512],
        ["16x16"],
        [True],
    ]


@pytest.mark.parametrize("text", ["TILE", "TILE=8,,16", "2X=1,2", "N=1,2,...,1000", "N=a,b,...,z"])
def test_a_bad_variation_is_quoted(text):
    with pytest.raises(InputError, match=f"--vary {text}"):
        variations([text])


@pytest.mark.parametrize(
    ("versions", "options", "message"),
    [
        (SOURCE, {"sort": "sector"}, "The figures are time, work, instructions, sectors"),
        (SOURCE, {"vary": {"CUONT": [1, 2]}, "flags": ["-DCOUNT=8"]}, "Varying CUONT changes nothing"),
        (SOURCE, {"vary": {"A": range(20), "B": range(20)}}, "over 256 versions"),
        (SOURCE, {"vary": {"registers": [300]}}, "no cap on registers"),
        (SOURCE, {"kernel": ["sums<true>", "other"], "flags": ["-DCOUNT=8"]}, "No input has a kernel 'other'"),
        (CUBINS / "tl_softmax.cubin", {"vary": {"maxrregcount": [32]}}, "compiled already"),
        (CUBINS / "tl_softmax.cubin", {"grid": 1, "block": 128}, "takes 5 arguments, not 0"),
        (BY_COMMAND["count"], {"grid": 1}, "Saved results cannot be launched"),
        (BY_COMMAND["count"], {"sort": "time"}, "No version has the figure time"),
        (BY_COMMAND["doctor"], {}, "has no versions"),
        ([SOURCE, "missing.cu"], {}, "Cannot read missing.cu"),
        ([3], {}, "Cannot compare the type int"),
    ],
)
def test_mistakes(versions, options, message):
    with pytest.raises(InputError, match=message):
        compare(versions, **options)


def test_a_macro_that_the_source_fixes_is_refused(tmp_path):
    (tmp_path / "fixed.cu").write_bytes(
        b"\xef\xbb\xbf#define TILE 16\r\n// #ifdef TILE\r\n__global__ void empty() {}\r\n"
    )
    assert "Put `#ifndef TILE`" in refusal("compare", tmp_path / "fixed.cu", "--vary", "TILE=8,32")
