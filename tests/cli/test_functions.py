"""Each command as a Python function gives what the command gives."""

import json
import signal

import pytest
from cli import installed
from cli.installed import EXAMPLES

import warpcount
from warpcount import InputError
from warpcount.results.documents import encode_result

LISTING = EXAMPLES / "increment.sm_86.sass"
CUBIN = EXAMPLES.parent / "tests" / "hardware" / "cubins" / "basics.cubin"
PROFILE = EXAMPLES.parent / "tests" / "profiles" / "data" / "jacobi.raw.csv"
TOTAL = "smsp__inst_executed.sum"
LAUNCH = ["--grid", 2, "--block", 64, "--arg", "_", "--arg", 100]


def count(threads):
    return warpcount.count(LISTING, 1, threads, [None, 1024])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "call"),
    [
        (["static", LISTING, "--by", "opcode"], lambda: warpcount.static(LISTING, by="opcode")),
        (["count", LISTING, *LAUNCH, "--memory"], lambda: warpcount.count(LISTING, 2, 64, [None, 100], memory=True)),
        (
            ["time", CUBIN, "-k", "increment", *LAUNCH],
            lambda: warpcount.time(CUBIN, 2, 64, [None, 100], kernel="increment"),
        ),
        (["issue", LISTING, *LAUNCH], lambda: warpcount.issue(LISTING, 2, 64, [None, 100])),
        (["explain", PROFILE], lambda: warpcount.explain(PROFILE)),
        (["diff", LISTING, LISTING], lambda: warpcount.diff(LISTING, LISTING)),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_function_gives_its_commands_json(words, call):
    assert json.loads(encode_result(call())) == json.loads(installed.warpcount(*words, "--json").stdout)


def test_results_go_from_one_function_to_the_next():
    small, large = count(32), count(64)
    assert warpcount.static(LISTING).kernels[0].instructions == small.metrics[TOTAL] == 11
    assert warpcount.issue(LISTING, block=(32, 2)).kernels[0].occupancy.warps_per_sm == 32
    assert len(warpcount.diff(small, large, max_increase={"instructions": "50%"}).violations) == 1
    assert not warpcount.diff(large, small, max_increase={"instructions": 0}).violations
    with pytest.raises(InputError, match="the result has none of the profiled kernels"):
        warpcount.explain(PROFILE, small)


def test_a_sweep_takes_functions_of_its_variable():
    sweep = {"n": [32, 64, 128, 256]}
    swept = warpcount.count(LISTING, 1, lambda at: at["n"], lambda at: [None, at["n"]], sweep=sweep)
    assert [point.metrics[TOTAL] for point in swept.points] == [11, 22, 44, 88]
    with pytest.raises(InputError, match="With n=2048: No GPU launches"):
        warpcount.time(LISTING, 1, lambda at: at["n"], [None, 1], sweep={"n": [2048]})


def test_a_program_runs_and_leaves_this_process_as_it_was(tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    with (tmp_path / "printed").open("w") as printed:
        result = warpcount.run(EXAMPLES / "vec_add.cu", [1, 1024], stdout=printed, timeline=tmp_path / "timeline.json")
    assert (result.exit_status, result.certainty, result.launched) == (0, "exact", 1)
    assert (tmp_path / "printed").read_text() and json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.thorough
def test_a_program_is_checked(tmp_path):
    source = tmp_path / "leaky.cu"
    source.write_text(
        "__global__ void k(int *p) { p[1] = 0; }\nint main() { int *p; cudaMalloc(&p, 8); k<<<1, 1>>>(p); }\n"
    )
    assert [finding.kind for finding in warpcount.check(source).findings] == ["leak"]
    assert warpcount.check(source, suppress="leak").passed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: warpcount.static(LISTING, by="lines"), "The breakdowns are line, function"),
        (lambda: warpcount.static([]), "nothing to count"),
        (lambda: warpcount.issue(LISTING, args=[1]), "Give its grid too"),
        (lambda: warpcount.run("true", launch_count=0), "1 or more"),
        (lambda: warpcount.diff(LISTING, LISTING, max_increase={"spils": 0}), "Did you mean spills"),
        (lambda: warpcount.count(LISTING, 1, 32, sweep={"n": [1], "m": [2]}), "A sweep is one name"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(InputError, match=message):
        call()
