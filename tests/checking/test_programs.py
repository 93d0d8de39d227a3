"""The command, on whole programs."""

import csv
import json
from pathlib import Path

import pytest
from cli.installed import refusal, warpcount

HERE = Path(__file__).parent
LINES = (HERE / "bugs.cu").read_text().splitlines()
BUGS = {
    "half": "Read of unwritten global memory",
    "copy": "Copy out of bounds",
    "block": "Launch refused",
    "host": "Race with the host",
    "late": "Race in global memory, between warps",
    "constant": "Race in global memory, within a warp",
    "early": "Race between streams",
    "leak": "Leak",
}


def check(*arguments, status):
    return warpcount("check", "bugs.cu", *arguments, status=status, cwd=HERE)


def lines_of(bug):
    return {number for number, line in enumerate(LINES, 1) if line.endswith(f"// {bug}!")}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Of the program with all of its bugs, and one of them suppressed."""
    folder = tmp_path_factory.mktemp("reports")
    (folder / "known.txt").write_bytes(b"\xef\xbb\xbf# Known\r\nrace:publish  # for now\r\n\r\n")
    outputs = [f"--output={folder}/found.{suffix}" for suffix in ("json", "sarif", "csv", "md")]
    done = check(*outputs, "--suppressions", folder / "known.txt", "--", ",".join(BUGS), status=1)
    (folder / "found.txt").write_text(done.stderr)
    return lambda suffix: (folder / f"found.{suffix}").read_text()


def test_each_bug_is_found_once_however_often_its_kernel_ran(reports):
    result = json.loads(reports("json"))
    found = [(one["title"], {place["line"] for place in one["source"]}) for one in result["findings"]]
    assert found == [(title, lines_of(bug)) for bug, title in BUGS.items() if bug != "host"]
    assert [(one["title"], one["source"][0]["line"]) for one in result["suppressed"]] == [
        (BUGS["host"], *lines_of("host"))
    ]
    assert (result["launches"], result["findings"][3]["launch"]) == (209, 192)


def test_every_format_has_every_finding(reports):
    titles = [title for bug, title in BUGS.items() if bug != "host"]
    assert [row["title"] for row in csv.DictReader(reports("csv").splitlines())] == titles
    assert all(title in reports(suffix) for title in titles for suffix in ("txt", "md"))
    (run,) = json.loads(reports("sarif"))["runs"]
    assert [one["ruleId"] for one in run["results"]] == [
        "uninitialized",
        "bounds",
        "bounds",
        "race",
        "race",
        "race",
        "leak",
        "race",
    ]
    assert ["suppressions" in one for one in run["results"]] == [False] * 7 + [True]
    places = [location["physicalLocation"] for location in run["results"][5]["relatedLocations"]]
    assert {(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places} == {
        ("bugs.cu", line) for line in lines_of("early")
    }


def test_a_correct_program_has_no_finding_and_keeps_its_status():
    assert "Found nothing in 209 launches" in check("--", "fail", status=7).stderr


@pytest.mark.thorough
def test_a_failed_assertion_is_a_fault_and_leaves_no_leaks():
    result = json.loads(check("--json", "--", "assert", status=1).stderr.splitlines()[-1])
    assert (result["findings"], [fault["error"] for fault in result["faults"]]) == ([], ["cudaErrorAssert"])


@pytest.mark.thorough
def test_a_freed_buffer_is_not_taken_for_the_next():
    assert "of cudaMalloc #1, which has been freed" in " ".join(check("--", "stale", status=1).stderr.split())


@pytest.mark.thorough
def test_only_the_chosen_kernel_is_checked():
    assert "Found nothing in 1 launch." in check("-k", "sum", "--", "late", status=0).stderr


@pytest.mark.thorough
def test_library_code_has_no_finding():
    done = warpcount("check", HERE.parents[1] / "recorder/programs/cub_scan.cu", "--suppress=leak", "--", 100_001)
    assert "Found nothing in 2 launches" in done.stderr


def test_options_may_follow_a_cubin():
    cubin = HERE.parent / "hardware/cubins/basics.cubin"
    launch = "-k increment --grid 1 --block 64 --arg i32[63] --arg 64"
    done = warpcount("check", cubin, *launch.split(), status=1)
    assert "at offset 252 of argument 0 (252 bytes)" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check reverse.cu --suppress races", "the kinds are"),
        ("check reverse.cu --suppressions missing.txt", "Cannot read the suppressions"),
        ("static reverse.cu -o found.sarif", "only `check` has SARIF"),
    ],
)
def test_bad_input_is_refused(arguments, words):
    assert words in refusal(*arguments.split())
