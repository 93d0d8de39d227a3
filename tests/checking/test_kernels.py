"""One launch at a time: each bug is found once, at its lines, and its correct twin is left alone."""

import re
from pathlib import Path

import numpy as np
import pytest

import warpcount
from recorder.check import load
from recorder.recordings import read_suite

TWINS = Path(__file__).with_name("twins.cu")
CORRECT_SUITES = "accesses algorithms basics collectives control groups hazards language numeric regroup triton turns"
TITLES = {
    "between_warps": "Race in shared memory, between warps",
    "overwritten_too_early": "Race in shared memory, between warps",
    "within_warp": "Race in shared memory, within a warp",
    "half_warps": "Race in shared memory, within a warp",
    "neighbouring_bytes": "Race in shared memory, within a warp",
    "equal_writes": "Race in global memory, between blocks",
    "duplicated_work": "Race in shared memory, between warps",
    "written_back": "Race in shared memory, between warps",
    "plain_sum": "Race in global memory, between blocks",
    "atomic_scope": "Race in global memory, between blocks",
    "real_bins": "Race in shared memory, between warps",
    "flag_after_fence": "Race in global memory, between blocks",
    "read_before_flag": "Race in global memory, between blocks",
    "lock": "Race in global memory, between blocks",
    "named_barriers": "Race in shared memory, between warps",
    "async_copy": "Race in shared memory, with an asynchronous copy",
    "bulk_copy": "Race in shared memory, with an asynchronous copy",
    "split_arrival": "Race in shared memory, between warps",
    "in_cluster": "Race in shared memory, between blocks",
    "reads_past_end": "Access out of bounds",
    "writes_past_end": "Access out of bounds",
    "past_shared": "Access out of bounds",
    "before_local": "Access out of bounds",
    "unwritten_shared": "Read of unwritten shared memory",
    "unwritten_counter": "Read of unwritten shared memory",
    "padding": "Read of unwritten shared memory",
    "divergent_barrier": "Barrier in divergent code",
    "skipped_barrier": "Barrier in divergent code",
    "wrong_mask": "Wrong warp mask",
    "absent_lanes": "Shuffle from an absent lane",
    "deadlock": "Deadlock",
}


@pytest.fixture(scope="module")
def twins():
    return warpcount.load(TWINS)


def check(twins, name, has_bug, **options):
    blocks = 2 if TITLES[name].endswith("between blocks") else 1
    kernel = twins.kernel(f"{name}<{str(has_bug).lower()}>")
    arguments = [np.arange(256, dtype="i4"), np.zeros(256, "i4")]
    result = kernel.check(blocks, 64, arguments, cluster=2 if name == "in_cluster" else None, **options)
    assert not arguments[1].any()
    return result


def marked_lines(name):
    text = TWINS.read_text()
    start = text.index(f"TWINS({name})")
    body = re.split(r"\n\nTWINS", text[start:])[0].splitlines()
    return {number for number, line in enumerate(body, text.count("\n", 0, start) + 1) if line.endswith("// !")}


@pytest.mark.parametrize("name", TITLES)
def test_a_bug_is_found_once_and_its_twin_passes(twins, name):
    assert check(twins, name, False).findings == ()
    result = check(twins, name, True)
    assert [(found.title, {place.line for place in found.source}) for found in result.findings] == [
        (TITLES[name], marked_lines(name))
    ]
    assert not result.passed and not result.faults


def test_a_race_names_two_threads_that_meet(twins):
    (race,) = check(twins, "between_warps", True).findings
    threads = {one.action: one.thread[0] for one in race.participants}
    assert threads["writes"] == 63 - threads["reads"]
    assert f"offset {4 * threads['writes']} of shared memory" in race.message


def test_suppressions_choose_by_kind_line_file_and_kernel(twins):
    line = min(marked_lines("between_warps"))
    for rule in ("race", f"race:twins.cu:{line}", "*:checking/*.cu", "race:between_*"):
        result = check(twins, "between_warps", True, suppress=[rule])
        assert result.passed and len(result.suppressed) == 1 and not result.notes
    for rule in ("bounds", f"race:twins.cu:{line - 1}", "race:wins.cu", "race:within_warp"):
        result = check(twins, "between_warps", True, suppress=[rule])
        assert len(result.findings) == 1 and rule in result.notes[0]
    with pytest.raises(warpcount.InputError, match="the kinds are race, bounds"):
        check(twins, "between_warps", True, suppress=["races"])


def test_an_unknown_argument_is_refused(twins):
    with pytest.raises(warpcount.InputError, match="Argument 1 is unknown"):
        twins.kernel("lock<false>").check(1, 32, [np.zeros(32, "i4"), None])


def findings_in(suite):
    def check_case(case):
        kernel = load(case.cubin).kernel(case["kernel"])
        return kernel.check(tuple(case["grid"]), tuple(case["block"]), case.arguments(), case["shared"])

    results = {case["name"]: check_case(case) for case in read_suite(suite)}
    assert not any(result.faults for result in results.values())
    return {name: {found.kind for found in result.findings} for name, result in results.items() if result.findings}


def test_the_recorded_races_are_told_from_their_look_alikes():
    racing = (
        "missing_barrier last_writer_wins last_byte_wins mixed_atomics bfs_push pointer_jumping warp_synchronous_sum"
    )
    unwritten = {name: {"uninitialized"} for name in ("unwritten_shared", "unwritten_local")}
    assert findings_in("races") == {name: {"race"} for name in racing.split()} | unwritten


@pytest.mark.thorough
@pytest.mark.parametrize("suite", CORRECT_SUITES.split())
def test_correct_recorded_launches_have_no_findings(suite):
    assert findings_in(suite) == {}
