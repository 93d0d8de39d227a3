"""Dynamic parallelism: results, the tree of launches, and the races that take a child's `exact` away."""

import csv
import json
import statistics

import pytest
from host.running import HERE, TOTAL, run

from warpcount.analysis.launched import of_program
from warpcount.host.counting import Counting
from warpcount.host.run import run_program
from warpcount.report.formats import render
from warpcount.results.documents import decode_result

SOURCE = HERE / "cases" / "nested.cu"
PAIRS = ["other_warp_writes", "shared_stream", "writes_afterwards", "reads_afterwards", "siblings", "grandparent"]


@pytest.fixture(scope="module")
def done():
    return run("-rdc=true", SOURCE)


@pytest.fixture(scope="module")
def result(done):
    return decode_result(json.dumps(done.result).encode(), "the result")


def name(launch):
    return launch.demangled.partition("(")[0]


def places(result, kernel):
    return [index for index, launch in enumerate(result.launches) if name(launch) == kernel]


def first(result, kernel):
    return result.launches[places(result, kernel)[0]]


def test_the_program_prints_what_a_gpu_does(done):
    assert done.stdout.splitlines() == [
        f"sorted {' '.join(map(str, range(24)))}",
        "order 123456",
        f"countdown {sum(range(41))}",
        f"transfers {0x01010101} 7 {0x01010101} 2 7 2 3 3 7 2 11",
        "cudaErrorInvalidConfiguration: no error",
        "answers 0 9 0 1 21 1 132 2048 90 8",
    ]


def test_children_are_listed_under_their_parents(result):
    assert [(child.parent, name(child.result), child.stream) for child in first(result, "in_order").children] == [
        (None, "append", "default"),
        (None, "middle", "default"),
        (1, "append", "default"),
        (1, "append", "tail"),
        (None, "append", "named"),
        (None, "append", "named"),
        (None, "append", "tail"),
        (None, "spin", "tail"),
    ]


def test_every_breakdown_adds_up(result):
    for launch in result.launches:
        own = sum(row.inst_executed for row in launch.instructions)
        assert own == (launch.own_metrics or launch.metrics)[TOTAL]
        assert launch.metrics[TOTAL] == own + sum(child.result.metrics[TOTAL] for child in launch.children)
    for parts in (result.launches, result.kernels):
        assert sum(part.metrics[TOTAL] for part in parts) == result.metrics[TOTAL]


def test_only_a_kernel_without_the_device_runtime_is_exact(result):
    parent = first(result, "in_order")
    assert parent.certainty == "approximate"
    labels = {(name(child.result), child.result.certainty) for child in parent.children}
    assert labels == {("append", "exact"), ("spin", "exact"), ("middle", "approximate")}


@pytest.mark.parametrize("kernel", PAIRS)
def test_a_race_doubts_the_family_and_what_reads_its_results(result, kernel):
    safe, racy = ([launch.certainty for launch in result.launches[at : at + 2]] for at in places(result, kernel))
    assert safe == ["approximate", "exact"]
    assert racy == ["schedule-dependent", "schedule-dependent"]


def test_a_doubtful_argument_reaches_what_the_child_writes(result):
    assert result.launches[places(result, "by_clock")[0] + 1].certainty == "schedule-dependent"


def test_a_race_with_later_work_of_the_host_reaches_the_children(result):
    (child,) = first(result, "forward").children
    assert child.result.certainty == "schedule-dependent"
    assert "Two streams race" in child.result.doubts[0].reason


def test_too_many_pending_launches_are_doubted(result):
    crowd = first(result, "crowd")
    assert "cudaLimitDevRuntimePendingLaunchCount" in crowd.doubts[0].reason
    assert {child.result.certainty for child in crowd.children} == {"schedule-dependent"}


def test_the_reports_show_children(done, result):
    children = sum(len(launch.children) for launch in result.launches)
    assert f"and {children} child launches" in done.stderr
    assert "A call of cudaLaunchDevice in questions failed with cudaErrorInvalidConfiguration" in done.stderr
    assert ". . append(int*, int), tail stream" in render(result, "html").decode()
    rows = csv.DictReader(render(result, "csv").decode().splitlines())
    assert sum(int(row["children"]) for row in rows) == children


def test_a_diff_sees_kernels_that_only_kernels_launch(result):
    assert "append(int*, int)" in {entry.demangled for entry in of_program(result, "saved").entries}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("child", "In put, a child of wild_child: Out of bounds"),
        ("memset", "is asked for by thread (0,0,0) of block (0,0,0)"),
        ("wait", "Read their results in a tail launch"),
    ],
)
def test_a_mistake_is_a_fault_that_names_its_place(mistake, words):
    (fault,) = run_program([str(SOURCE)], [mistake], flags=["-rdc=true"], counting=Counting(budget=10_000)).faults
    assert words in fault.message


@pytest.mark.thorough
def test_the_estimate_of_the_drivers_code_is_near_the_gpus_count():
    launches = run("-rdc=true", "cases/driver_costs.cu").result["launches"]
    lines = (HERE / "recorded" / "driver_costs.txt").read_text().splitlines()
    shares = {"print": [], "take": [], "give_back": [], "ask": []}
    for launch, line in zip(launches, lines, strict=True):
        estimate = launch["metrics"][TOTAL] + sum(calls["estimate"] for calls in launch["driver_calls"])
        shares[line.split()[0]].append(estimate / int(line.split()[-1]))
    assert [statistics.median(each) for each in shares.values()] == pytest.approx([1] * 4, abs=0.2)
