"""Advice names the flaw and its line, goes away with the mend, and leaves good kernels and every count alone."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli import installed
from msgspec.structs import replace

import warpcount
from recorder.timing.applications import launches
from warpcount.dataflow.pressure import live_registers
from warpcount.gpus.architectures import architecture
from warpcount.models.timing.simulation import Replay
from warpcount.results.timing import CYCLES
from warpcount.toolchain import tools

SOURCE = Path(__file__).with_name("flaws.cu")
RECORDED = Path(__file__).parents[1] / "hardware" / "timing"
LINES = SOURCE.read_text().splitlines()
ONES = np.ones(1 << 20, "f4")


@pytest.fixture(scope="module")
def kernel():
    return warpcount.load(SOURCE, arch="sm_90").kernel


def kinds(result):
    return [one.kind for one in result.advice]


def command(*words):
    done = installed.warpcount(*words)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "args", "kind", "text"),
    [
        ("doubles<{}*", [None], "doubles", "value * 0.3 + 0.1"),
        ("quotients<{}*", [ONES], "division", "value / (value + k)"),
        ("remainders<{}, unsigned*", [None, 1000], "division", "% (MENDED"),
        ("branches<{}*", [None], "divergence", "threadIdx.x) % 2"),
        ("crowded<{}*", [None, 20], "spills", "held[j] +="),
        ("indexed<{}*", [None, 64], "local-memory", "bins[(MENDED"),
    ],
)
def test_a_flaw_is_named_with_its_line_and_the_mend_removes_it(kernel, name, args, kind, text):
    flawed, mended = (
        kernel(name.format(way)).count(4096, 256, args, sample=8, advice=True) for way in ("false", "true")
    )
    first = flawed.advice[0]
    assert (first.kind, first.speedup > 1.15) == (kind, True)
    assert text in first.text and first.text == LINES[first.source[0].line - 1].strip()
    assert kind not in kinds(mended)


def test_time_and_count_give_the_same_advice_and_the_gain_is_that_of_the_mend(kernel):
    launch = (64, 64), (32, 8), [None, None, 2048]
    plain, padded = (kernel(f"transposed<{pad}>*").time(*launch) for pad in (0, 1))
    (counted,) = kernel("transposed<0>*").count(*launch, advice=True).advice
    assert (kinds(plain), kinds(padded)) == (["bank-conflicts"], [])
    assert replace(counted, speedup=None, addresses=()) == replace(plain.advice[0], speedup=None, addresses=())
    assert "32 wavefronts, where 1 would do" in counted.cost
    assert counted.speedup == pytest.approx(plain.metrics[CYCLES] / padded.metrics[CYCLES], rel=0.15)


@pytest.mark.parametrize(
    ("slow", "fast", "kind"),
    [
        ("particles: move_structures", "particles: move_arrays", "uncoalesced"),
        ("centres: nearest_centre 4096 x 256 by point", "centres: nearest_centre 4096 x 256 by axis", "uncoalesced"),
        ("staged: staged_plain", "staged: staged_padded", "bank-conflicts"),
    ],
)
@pytest.mark.thorough
def test_the_gain_is_what_the_mend_gained_on_a_gpu(slow, fast, kind):
    module, measured = warpcount.load(RECORDED / "applications.cubin"), {}
    recorded = json.loads((RECORDED / "applications.json").read_text())["launches"]
    for one in launches():
        if name := next(filter(one.name.startswith, (slow, fast)), None):
            counted = module.kernel(one.kernel).count(one.grid, one.block, one.arguments, sample=4, advice=True)
            measured[name] = counted, recorded[one.name][CYCLES]
    (before, cycles), (after, fewer) = measured[slow], measured[fast]
    assert (kinds(before), kinds(after)) == ([kind], [])
    assert before.advice[0].speedup == pytest.approx(cycles / fewer, rel=0.2)


@pytest.mark.parametrize(
    ("grid", "block", "shared", "kind"),
    [(133, 1024, 0, "tail"), (8192, 16, 0, "partial-warps"), (8192, 32, 100_000, "occupancy"), (4096, 256, 0, None)],
)
def test_a_launch_that_leaves_the_gpu_idle(kernel, grid, block, shared, kind):
    found = kinds(kernel("remainders<true, unsigned*").count(grid, block, [None, 0], shared, advice=True))
    assert found[:1] == [kind] if kind else not found


def test_a_long_launch_of_few_blocks_is_told_so_and_a_brief_one_is_not(kernel):
    long, brief = (kernel("crowded<true*").count(2, 256, [None, steps], advice=True) for steps in (1000, 2))
    assert (kinds(long), long.advice[0].speedup, brief.advice) == (["small-grid"], None, ())


def test_a_tiny_launch_gets_no_advice_but_hears_what_a_larger_one_may_get():
    direct = warpcount.load(installed.EXAMPLES / "transpose.cu").kernel("direct")
    tiny, large = (direct.count(grid, (32, 4), [None, None, 4096], advice=True) for grid in (1, (128, 128)))
    assert (kinds(tiny), kinds(large)) == ([], ["uncoalesced"])
    assert f"uncoalesced at {large.advice[0].source[0]}" in tiny.advice_gap


def test_doubles_on_purpose_and_a_division_behind_loads_get_none(kernel):
    assert kernel("careful_sum").count(1024, 256, [None, None, 16], advice=True).advice == ()
    assert kernel("wrapped").count(40960, 256, [None, None, 1 << 23], advice=True).advice == ()


def test_advice_changes_no_count_even_if_the_model_breaks(kernel, monkeypatch):
    def count(advice):
        return kernel("crowded<false*").count(1024, 256, [None, 20], advice=advice)

    plain, advised = count(False), count(True)
    assert replace(advised, advice=None, registers_by_line=()) == plain
    monkeypatch.setattr(Replay, "run", lambda self: 1 / 0)
    broken = count(True)
    assert broken.metrics == plain.metrics and "ZeroDivisionError" in broken.advice_gap
    assert [(one.kind, one.speedup) for one in broken.advice] == [("spills", None)]


def test_live_registers_are_those_that_the_disassembler_shows():
    cubin = RECORDED / "applications.cubin"
    listing = subprocess.run(
        [tools.find("nvdisasm").path, "-lrm", "count", "-plr", cubin], capture_output=True, text=True
    )
    module = warpcount.load(cubin)
    for name in ("triad", "blur_direct", "nearest_centre", "staged_ahead"):
        code = module.kernel(name).code
        own = listing.stdout.partition(f"\n.text.{name}:")[2].partition("\n.text.")[0]
        theirs = [int(count) for count in re.findall(r"/\*[0-9a-f]{4}\*/.*?// \|\s*(\d+)", own)]
        assert max(live_registers(code, architecture(code.arch))) == max(theirs), name


def test_static_advice_comes_from_the_code_and_its_spills_add_up():
    result = json.loads(command("static", SOURCE, "--by", "line", "--json"))
    found = {(one["kind"], re.search(r"(\w+<\w+|\w+)[(,>]", one["kernel"])[1]) for one in result["advice"]}
    assert found == {
        ("doubles", "doubles<false"),
        ("division", "quotients<false"),
        ("division", "remainders<false"),
        ("spills", "crowded<false"),
        ("local-memory", "indexed<false"),
        ("spills", "recursive"),
    }
    assert "recursion into a loop" in next(one["mend"] for one in result["advice"] if "recursive" in one["kernel"])
    crowded = next(one for one in result["kernels"] if "crowded<false" in one["demangled"])
    for figure in ("spill_stores", "spill_loads"):
        assert sum(line[figure] for line in crowded["registers_by_line"]) == crowded[figure] > 0


def test_a_report_opens_with_three_findings_at_most_and_keeps_the_listing_a_flag_away(tmp_path):
    report = command("static", SOURCE, "-o", tmp_path / "static.md")
    assert re.findall(r"^  (\d)\. ", report, re.M) == ["1", "2", "3"] and "(--all) has 4 more" in report
    assert "### What to mend" in (tmp_path / "static.md").read_text()
    launch = "count", SOURCE, "-k", "crowded<false*", "--grid", 1024, "--block", 256, "--arg", "_", "--arg", 20
    short, whole = command(*launch), command(*launch, "--all")
    assert "Register spills at flaws.cu:" in "".join(short.splitlines()[:6]) and "spill stores" in short
    assert "STL [R1" in whole and "STL [R1" not in short


def test_a_program_gets_advice_for_the_kernel_that_needs_it(tmp_path):
    program = Path(__file__).with_name("two_copies.cu")
    report = command("run", "-o", tmp_path / "run.json", program)
    (only,) = json.loads((tmp_path / "run.json").read_text())["advice"]
    assert (only["kind"], only["source"][0]["line"]) == ("uncoalesced", 5) and only["kernel"].startswith("by_column")
    assert "sum 1048576" in report and "1. Uncoalesced accesses in by_column" in report
