"""Any figure is gated, test by test, by options or by a file."""

import json
from pathlib import Path

import pytest
from gate.support import SAVED, SECTORS, WAVEFRONTS, launch, suite
from static.conftest import run  # noqa: F401

from warpcount.results.timing import DURATION


@pytest.fixture
def diff(run, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)

    def of(old, new, *options):
        Path("old.json").write_text(json.dumps(old))
        Path("new.json").write_text(json.dumps(new))
        return run("diff", "old.json", "new.json", *options)

    return of


@pytest.mark.parametrize(
    ("changes", "budget", "status"),
    [
        ({"sectors": (100, 110)}, "sectors=5%", 0),
        ({"sectors": (100, 111)}, "sectors=5%", 1),
        ({"sectors": (100, 111)}, f"{SECTORS}=10", 1),
        ({"registers": 40}, "registers=8", 0),
        ({"registers": 41}, "spills=0,registers=8", 1),
        ({"spills": 4}, "spills=0", 1),
        ({"spills": 4}, "spills=50%", 1),
        ({WAVEFRONTS: 9}, "bank-conflicts=0", 1),
        ({WAVEFRONTS: 9}, "wavefronts=1", 0),
        ({"flop_count_sp": 51}, "flop_count_sp=0", 1),
        ({"sectors": (1, 1, 1)}, "instructions=49.9%", 1),
    ],
)
def test_a_figure_may_grow_by_its_amount_and_no_more(diff, changes, budget, status):
    assert diff(launch(), launch(**changes), "--max-increase", budget).status == status


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        ("spils=0", "Did you mean spills? The figures are instructions, time, registers, spills"),
        ("flop_count_zp=0", "Did you mean flop_count_sp?"),
        ("spills", "Write NAME=AMOUNT"),
        ("2%", "Write NAME=AMOUNT"),
        ("spills=-1", "is not a growth"),
        ("registers=1.5", "a number of registers"),
        ("sectors=3us", "a number of sectors"),
        ("time=3", "a time such as 5us"),
        ("time=3%", "does not have a predicted time"),
    ],
)
def test_a_bad_budget_is_refused(diff, budget, words):
    done = diff(launch(), launch(), f"--max-increase={budget}")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and words in done.err


@pytest.mark.parametrize("name", ["spills", "registers", "sectors", "bank_conflicts", "flop_count_sp"])
def test_a_side_that_lacks_the_figure_never_passes(diff, name):
    lacking = launch()
    del lacking["resources"]
    lacking["metrics"] = {"smsp__inst_executed.sum": 20}
    for sides, which in (((lacking, launch()), "old"), ((launch(), lacking), "new")):
        done = diff(*sides, f"--max-increase={name}=100%")
        assert done.status == 2 and f"The {which} side does not give the {name} of blur" in done.err


def test_one_tests_gain_does_not_hide_anothers_loss(diff):
    old = suite(small=[launch(), launch()], large=[launch(sectors=(900, 900))], same=[launch()])
    new = suite(same=[launch()], large=[launch()], small=[launch(), launch(sectors=(100, 200))])
    result = diff(old, new, "--max-increase=sectors=5%", "--json").json
    assert [(test["name"], test["status"], test["is_over_budget"]) for test in result["tests"]] == [
        ("small", "changed", True),
        ("large", "changed", False),
        ("same", "unchanged", False),
    ]
    assert result["violations"] == [
        "small: blur (sm_86) grew from 400 to 500 sectors (+25.00%), by more than 5%. The increase is mostly at k.cu:2."
    ]


def test_the_line_is_found_although_an_edit_moved_it(diff):
    done = diff(
        launch(sectors=(500, 10)), launch(sectors=(500, 50), first_line=2), "--max-increase=sectors=0", "--json"
    )
    assert done.json["violations"][0].endswith("mostly at k.cu:3.")


def test_a_slowdown_names_the_lines_of_the_cost_that_grew(diff):
    old = suite(a=[launch(**{DURATION: 1000})])
    new = suite(a=[launch(sectors=(800, 100), **{DURATION: 1031})])
    (violation,) = diff(old, new, "--max-increase=time=3%", "--json").json["violations"]
    assert violation.endswith("by more than 3%. Its sectors grew, mostly at k.cu:1.")


def test_a_spill_that_many_tests_share_is_reported_once(diff):
    old, new = (suite(a=[launch(spills=spills)], b=[launch(spills=spills)]) for spills in (0, 8))
    (violation,) = diff(old, new, "--max-increase=spills=0", "--json").json["violations"]
    assert violation.startswith("a and b: blur") and violation.endswith("k.cu:2.")


@pytest.mark.parametrize(
    ("tests", "budget", "status", "words"),
    [
        ({"a": [launch(spills=8)], "b": [launch(spills=8)]}, "spills=0", 0, "old.json lacks 1 test"),
        ({"a": [launch(spills=8)], "b": [launch("fresh", spills=4)]}, "spills=0", 1, "b: fresh (sm_86) grew from 0"),
        ({"a": [launch(spills=8), launch("fresh")]}, "sectors=5%", 1, "a: The total grew from 200 to 400 sectors"),
        ({"a": [launch(spills=8), launch("fresh")]}, "registers=0", 0, "Within budget"),
        ({"b": [launch()]}, "spills=0", 2, "no test in common"),
    ],
)
def test_tests_and_kernels_that_the_baseline_lacks(diff, tests, budget, status, words):
    done = diff(suite(a=[launch(spills=8)]), suite(**tests), f"--max-increase={budget}")
    assert done.status == status and words in " ".join((done.out + done.err).split())


def test_library_work_is_gated_in_its_own_test(diff):
    def calling(*tests):
        program = suite(a=[launch()], b=[launch()])
        call = {"library": "cuBLAS", "function": "cublasSgemm", "shapes": "", "calls": 2, "flops": 18}
        events = [{"call": 0, "process": 0, "stream": 0, "position": 0, "test": test} for test in tests]
        return program | {"library_calls": [call], "timeline": {"library_calls": events}}

    (violation,) = diff(calling(0, 1), calling(1, 1), "--max-increase=sectors=5%", "--json").json["violations"]
    assert violation.startswith("b: The work in cuBLAS") and "2 calls and 18 FLOPs" in violation


def test_tests_that_do_not_fit_the_launches_are_damage(diff):
    whole = suite(a=[launch()])
    for damaged in (whole | {"launch_tests": [1]}, whole | {"launch_tests": []}, whole | {"launch_order": [1]}):
        assert "damaged" in diff(whole, damaged).err


def test_a_file_holds_budgets_and_overrides(diff):
    Path("budgets.toml").write_bytes(
        b'\xef\xbb\xbfmax-registers = 64\r\n[max-increase]\r\nsectors = "5%"\r\nsmsp__inst_executed.sum = 0\r\n'
        b'[[override]]\r\ntest = "t[1]*"\r\nkernel = "bl*"\r\nmax-increase.sectors = "any"\r\nmax-registers = 99\r\n'
        b'[[override]]\r\nkernel = "gone"\r\nmax-spills = 1\r\n'
    )
    names = ("t[1]", "t1")
    old = suite(**{name: [launch(), launch("other")] for name in names})
    new = suite(**{name: [launch(sectors=(100, 300), registers=80), launch("other")] for name in names})
    result = diff(old, new, "--budgets=budgets.toml", "--json").json
    assert [text.partition(":")[0] for text in result["violations"]] == ["t1"] * 3
    assert result["warnings"] == ["The override for kernel gone matches nothing."]
    assert diff(old, new, "--budgets=budgets.toml", "--max-increase=sectors=100%", "--max-registers=80").status == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no budget"),
        ("[max-increase]\nsectors = 5%", "needs quotes"),
        ("spills = 0", "Figures go under `[max-increase]`"),
        ("[max-increase]\nspils = 0", "Did you mean spills?"),
        ("max-registers = true", "whole number"),
        ("[override]\ntest = 'a'", "[[override]]"),
        ("[[override]]\nmax-spills = 0", "needs a test or a kernel"),
    ],
)
def test_a_bad_file_of_budgets_is_refused(diff, text, words):
    Path("budgets.toml").write_text(text)
    done = diff(launch(), launch(), "--budgets=budgets.toml")
    assert done.status == 2 and words in done.err and "budgets.toml" in done.err


@pytest.fixture
def folders(run, tmp_path):  # noqa: F811
    for side, sectors in (("old", 100), ("new", 200)):
        (tmp_path / side / "deep").mkdir(parents=True)
        (tmp_path / side / "one.json").write_text(json.dumps(launch()))
        (tmp_path / side / "deep/all.json").write_text(json.dumps(suite(a=[launch(sectors=(sectors, 1))])))
        (tmp_path / side / "settings.json").write_text("[]")
    return lambda *options: run("diff", tmp_path / "old", tmp_path / "new", *options)


def test_folders_are_compared_result_by_result(folders):
    done = folders("--max-increase=sectors=5%", "--json")
    assert [(test["name"], test["is_over_budget"]) for test in done.json["tests"]] == [
        ("deep/all: a", True),
        ("one", False),
    ]


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (None, 1, "has no such result"),
        (json.dumps(launch())[:-9], 2, "damaged"),
        (json.dumps(suite(a=[launch()]) | {"exit_status": 8}), 2, "failed with status 8"),
        ((SAVED / "static.json").read_text(), 2, "a folder of its own"),
    ],
    ids=["missing", "cut", "failed", "mixed"],
)
def test_a_folder_with_a_bad_result_never_passes(folders, tmp_path, content, status, words):
    (tmp_path / "new/one.json").unlink()
    if content:
        (tmp_path / "new/one.json").write_text(content)
    done = folders("--max-increase=spills=0")
    assert done.status == status and words in " ".join((done.out + done.err).split())
