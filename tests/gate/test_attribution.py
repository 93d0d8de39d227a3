"""Launches belong to the tests that made them."""

import csv
import os
import sys

import pytest
from gate.support import names_by_blocks, needs_cmake
from host.running import HERE, TOTAL, run

import warpcount

SUITE = HERE.parent / "gate" / "suite"
LAUNCHER = f'"{sys.executable}" -S "{SUITE}/launcher.py"'


@needs_cmake
def test_ctest_names_its_tests_when_they_run_at_once(tmp_path):
    build = tmp_path / "a build"
    (build / "inner").mkdir(parents=True)
    (build / "inner/CTestTestfile.cmake").write_text(f"add_test(elsewhere {LAUNCHER} 1)")
    (build / "CTestTestfile.cmake").write_text(f"""
        add_test([[plain <é>]] {LAUNCHER} 1)
        add_test(wrapped sh -c [[exec {LAUNCHER} $BLOCKS]])
        add_test(modified sh -c [[exec {LAUNCHER} $BLOCKS]])
        set_tests_properties(wrapped PROPERTIES ENVIRONMENT BLOCKS=2)
        set_tests_properties(modified PROPERTIES ENVIRONMENT BLOCKS=2 ENVIRONMENT_MODIFICATION BLOCKS=set:3)
        add_test(twin {LAUNCHER} 4)
        add_test(other_twin {LAUNCHER} 4)
        add_test(renamed {LAUNCHER} 5)
        set_tests_properties(renamed PROPERTIES ENVIRONMENT WARPCOUNT_TEST=mine)
        subdirs(inner)
    """)
    done = run("-o", "all.csv", "ctest", "--test-dir", build, "-j3", "-E", "other", cwd=tmp_path)
    expected = [(1, "elsewhere"), (1, "plain <é>"), (2, "wrapped"), (3, "modified"), (4, "twin or other_twin")]
    assert names_by_blocks(done.result) == [*expected, (5, "mine")]
    assert "plain <é>" in done.stderr.partition("\nTests\n")[2]
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    assert {row["test"] for row in rows} == {test["name"] for test in done.result["tests"]}


def test_pytest_names_its_tests_on_several_workers():
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-c", os.devnull, "--rootdir=.", "-p", "no:cacheprovider", "-p", "xdist.plugin", "-n2", "checks.py"]
    result = run(
        sys.executable, "-m", "pytest", *options, "-k", "not profile and not api", cwd=SUITE, env=environment
    ).result
    names = ["test_step", "test_step", "test_sizes[5]", "test_sizes[6]", "test_child"]
    assert names_by_blocks(result)[2:] == [(blocks, f"checks.py::{name}") for blocks, name in enumerate(names, 3)]


@pytest.mark.thorough
def test_the_test_that_started_warpcount_is_none_of_the_programs():
    result = run(sys.executable, "-S", SUITE / "launcher.py", 1).result
    assert (result["launched"], result["tests"], result["launch_tests"]) == (1, [], [])


def test_compact_json_has_equal_launches_once_and_reads_back_whole(tmp_path):
    script = "import launcher, os\nfor n in 1, 1, 2, 1, 2: os.putenv('WARPCOUNT_TEST', f't{n}'); launcher.launch(n)"
    saved = run("--compact", "-o", tmp_path / "compact.json", sys.executable, "-Sc", script, cwd=SUITE).result
    assert ([launch["grid"][0] for launch in saved["launches"]], saved["launch_order"]) == ([1, 2], [0, 0, 1, 0, 1])
    result = warpcount.read_result(tmp_path / "compact.json")
    assert [launch.grid[0] for launch in result.launches] == [1, 1, 2, 1, 2] and not result.launch_order
    totals = {test.name: test.new.instructions for test in warpcount.diff(result, result).tests}
    assert totals == {test.name: test.metrics[TOTAL] for test in result.tests} == {"t1": 6, "t2": 8}
