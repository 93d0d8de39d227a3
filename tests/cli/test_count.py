"""`warpcount count`, from the command line to the terminal."""

import json
import os
import pty
import re
import signal
import subprocess

import numpy as np
import pytest
from cli.installed import COMMAND, EXAMPLES, refusal, warpcount

from warpcount.cli.expressions import evaluate
from warpcount.results.launch import TOTAL

INCREMENT = ["--grid", "1", "--block", "1024", "--arg", "i32[1024]", "--arg", "1024"]
MATMUL = ["matmul.cu", "--grid", "ceil(n/16),ceil(n/16)", "--block", "16x16", *["--arg", "_"] * 3, "--arg", "n"]
TRANSPOSE = ["transpose.cu", "--grid", "2,2", "--block", "32,32", "--arg", "_", "--arg", "_", "--arg", "64", "--memory"]
COLLATZ = ["collatz.cu", "--block", "64", "--arg", "_"]


def counted(*arguments):
    return json.loads(warpcount("count", *arguments, "--json").stdout)


def at_size(size):
    return [re.sub(r"\bn\b", str(size), argument) for argument in MATMUL]


def section(output, title):
    """The lines under a heading."""
    return output.partition(f"\n{title}")[2].partition("\n\n")[0].splitlines()[1:]


def first_numbers(lines):
    return [int(match[1].replace(",", "")) for line in lines if (match := re.match(r" +([\d,]+)  ", line))]


@pytest.mark.parametrize("file", [["increment.cu", "--arch", "sm_86"], ["increment.sm_86.sass"]])
def test_the_total_then_the_reason_then_the_listing(file):
    output = warpcount("count", *file, *INCREMENT).stdout
    assert output.startswith("352 warp instructions executed (exact)\n")
    in_order = [
        r"32 warps x 11 instructions = 352",
        r"The closing branch and the \d+ NOPs are padding and never run",
        r"The predicated EXIT at 0030 counts 32 times although no thread takes it",
        r"32 +32 +0  0030 +@P0 EXIT",
        r"0 +00b0 +BRA 0xb0  \(padding\)",
    ]
    assert re.search(".*".join(in_order), output, re.DOTALL)


def test_json_has_the_promised_keys():
    result = counted("increment.cu", *INCREMENT)
    assert (result["schema"], result["kernel"], result["arch"]) == (1, "_Z9incrementPii", "sm_90")
    assert (result["grid"], result["block"], result["certainty"]) == ([1, 1, 1], [1024, 1, 1], "exact")
    assert result["metrics"][TOTAL] == sum(row["inst_executed"] for row in result["instructions"]) == 384


def test_every_breakdown_adds_up():
    output = warpcount("count", *at_size(100)).stdout
    total = int(output.split()[0].replace(",", ""))
    whole = warpcount("count", *at_size(100), "--all").stdout
    assert sum(first_numbers(section(whole, "Every instruction"))) == total
    assert sum(first_numbers(section(output, "Hottest source lines"))) == total
    assert sum(first_numbers(section(output, "Opcodes"))) == total
    assert sum(int(part.replace(",", "")) for part in re.findall(r"Of that, ([\d,]+)", output)) == total


def test_loops_flops_and_what_the_count_rests_on():
    output = warpcount("count", *at_size(64)).stdout
    assert section(output, "Loops")[1].split()[3] == "4"
    assert f"{2 * 64**3:,}  FP32" in output
    assert "depends on argument 3 " in output
    assert "not all checked" in output


def test_what_never_ran():
    output = warpcount("count", "increment.cu", "--arch", "sm_86", *INCREMENT[:-1], "0").stdout
    assert "7 of 11 instructions" in section(output, "Never ran")[0]


def test_divergence():
    output = warpcount("count", *COLLATZ, "--grid", "1").stdout
    assert float(section(output, "Lane utilisation")[0].split("%")[0]) < 50
    assert any("while (value > 1)" in line for line in section(output, "Divergent branches"))


@pytest.mark.parametrize(
    ("extra", "finding"),
    [
        (["--kernel", "direct"], r"4,096 +512 +8.0x +uncoalesced global access .* transpose.cu:9 "),
        (["--kernel", "tiled"], r"4,096 +128 +32.0x +shared bank conflict .* transpose.cu:17 "),
        (["--kernel", "tiled", "-DPAD=1"], "No access is uncoalesced or has a bank conflict"),
    ],
)
def test_memory_findings_name_their_line(extra, finding):
    assert re.search(finding, warpcount("count", *TRANSPOSE, *extra).stdout)


def test_a_saved_array_is_read_and_left_alone(tmp_path):
    np.save(tmp_path / "values.npy", np.arange(1024, dtype=np.int32))
    arguments = [*INCREMENT[:4], "--arg", tmp_path / "values.npy", "--arg", "1024", "--execute"]
    assert counted("increment.cu", *arguments)["accesses_checked"]
    assert np.load(tmp_path / "values.npy").tolist() == list(range(1024))


def test_a_fault_is_status_1():
    done = warpcount(
        "count", "increment.cu", *INCREMENT[:4], "--arg", "i32[10]", "--arg", "1024", "--execute", status=1
    )
    assert "increment.cu:3" in done.stderr


def test_what_a_kernel_printed_before_its_fault_is_kept(tmp_path):
    source = '#include <cstdio>\n__global__ void stop() { printf("so far\\033\\n"); __trap(); }'
    (tmp_path / "stop.cu").write_text(source)
    done = warpcount("count", tmp_path / "stop.cu", "--grid", "1", "--block", "1", "--execute", status=1)
    assert done.stderr.startswith("so far\\x1b\nwarpcount: ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["increment.cu", "--block", "1"], "both --grid and --block"),
        (["increment.cu", *INCREMENT[:-1], "_"], "increment.cu:3"),
        (["increment.cu", *INCREMENT[:-2]], "increment(int*, int)"),
        (MATMUL, "--sweep n="),
        ([*MATMUL, "--sweep", "n=1", "--sweep", "m=1"], "one --sweep"),
        ([*MATMUL, "--sweep", "n=16", "-o", "callgrind.out"], "no callgrind format"),
        (["increment.cu", "--grid", "1", "--block", "n", *INCREMENT[4:], "--sweep", "n=32,2048"], "With n=2048"),
    ],
)
def test_bad_input(arguments, message):
    assert message in refusal("count", *arguments)


def test_a_sample_is_an_estimate_whose_margin_holds_the_total():
    arguments = [*COLLATZ, "--grid", "2000"]
    first = warpcount("count", *arguments, "--sample", "100").stdout.splitlines()[0]
    assert "estimate from 100 of 2,000 blocks" in first and "exact" not in first
    estimate, margin = (int(text.replace(",", "")) for text in re.match(r"(\S+) \+/- (\S+)", first).groups())
    assert abs(counted(*arguments)["metrics"][TOTAL] - estimate) <= margin < estimate / 10


def test_a_sweep_finds_a_formula_that_predicts_another_size():
    growth = counted(*MATMUL, "--sweep", "n=32,64,...,256")["growth"]
    assert growth["order"] == "n^3"
    assert evaluate("", growth["formula"], {"n": 400}) == counted(*at_size(400))["metrics"][TOTAL]


def test_long_work_shows_progress_and_stops_quietly_on_ctrl_c():
    controller, terminal = pty.openpty()
    command = [COMMAND, "count", *COLLATZ, "--grid", "2**24"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command,
        cwd=EXAMPLES,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"instructions" not in shown:
            shown += os.read(controller, 4096)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
    assert b"Counting" in shown
    assert b"Traceback" not in os.read(controller, 65536)
    os.close(controller)


def test_a_gpu_chooses_the_architecture():
    launch = ("--grid", 1, "--block", 1024, "--arg", "_", "--arg", 1024)
    done = warpcount("count", "increment.cu", "-k", "increment", "--gpu", "RTX 3090", *launch)
    assert done.stdout.startswith("352 warp instructions")


def test_a_trace_shows_one_warps_values(tmp_path):
    launch = ("count", "increment.cu", "--grid", "3,2", "--block", 64, "--arg", "i32[64]=7", "--arg", 40)
    shown = warpcount(*launch, "--trace", "4:1", "-o", tmp_path / "page.html", COLUMNS="200").stdout
    assert "Warp 1 of block (1,1,0): 12 instructions" in shown
    assert re.search(r"ffffffff +S2R R5, SR_TID.X +R5 = 32, 33 \.\. 63", shown)
    assert re.search(r"000000ff +STG.*store global \[.*80, .*84 \.\. .*9c\] = 8", shown)
    assert "R5 = 32, 33 .. 63" in (tmp_path / "page.html").read_text()
    assert json.loads(warpcount(*launch, "--trace", "2,1", "--json").stdout)["trace"]["block"] == [2, 1, 0]
    for place, words in (("6", "no block 6"), ("0:2", "no warp 2"), ("a", "--trace a"), ("0:", "--trace 0:")):
        assert words in refusal(*launch, "--trace", place)
