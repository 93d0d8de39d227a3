"""What all commands share: help, errors, output files and completion."""

import importlib.metadata
import json
import os
import shutil
import subprocess
from pathlib import Path

import click
import pytest
from cli.installed import COMMAND, EXAMPLES, refusal, warpcount

from warpcount.cli.flags import gather_compiler_flags
from warpcount.cli.group import COMMANDS

LISTING = EXAMPLES / "increment.sm_86.sass"


def command_named(name):
    return importlib.import_module(f"warpcount.cli.{name}").command


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("cmake", "schema")])  # no results
def test_each_command_has_an_example_and_the_common_outputs(name):
    text = command_named(name).get_help(click.Context(command_named(name)))
    assert f"    warpcount {name}" in text.partition("Example")[2]
    assert "--json" in text and "-o, --output" in text


def test_help_imports_no_command():
    done = warpcount("--help", PYTHONPROFILEIMPORTTIME="1")
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not {"numpy", "llvmlite", "rich"} & set(done.stderr.split())


def test_version():
    assert warpcount("--version").stdout == f"warpcount {importlib.metadata.version('warpcount')}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cuont"], "The commands are static, count"),
        (["static"], "See `warpcount static --help`"),
        (["static", LISTING, "--jsno"], "--json"),
        (["static", LISTING, "--arch", "hopper"], "such as sm_90"),
        (["static", "\x1b[2J.cu"], r"\x1b[2J.cu"),
        (["static", "missing.cu", "-o", "report.pdf"], ".json, .csv, .html"),
        (["static", "missing.cu", "-o", "nowhere/report.json"], "no folder nowhere"),
        (["static", "missing.cu", "-o", "callgrind.out"], "only `count` and `run`"),
        (["issue", LISTING, "--block", 32, "--shared", "10**30"], "limit of 16 MiB"),
        (["run", "missing.cu", "--threads", 10**6], "<=1024"),
        (["count", "missing.cu", "--stack", 10**12], "<=524288"),
        (["explain", "profile.csv", "-o", "./profile.csv"], "also an input"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    assert message in refusal(*arguments)


def test_files_are_written_beside_the_json_and_through_links(tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    done = warpcount("static", LISTING, "--json", "-o", "link.json", "-o", "a.CSV", "-o", "a.html", cwd=tmp_path)
    assert (tmp_path / "real.json").read_text() == done.stdout
    assert sorted(os.listdir(tmp_path)) == ["a.CSV", "a.html", "link.json", "real.json"]


def test_a_failed_command_leaves_the_old_file(tmp_path):
    (tmp_path / "report.json").write_text("old")
    refusal("static", "missing.cu", "-o", "report.json", cwd=tmp_path)
    assert (tmp_path / "report.json").read_text() == "old"


@pytest.mark.parametrize("extra", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(extra):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert warpcount("static", LISTING, *extra, stdout=pipe, status=141).stderr == ""


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in refusal("static", LISTING, stdout=full)


def test_completion_in_bash():
    script = """
        eval "$(_WARPCOUNT_COMPLETE=bash_source warpcount)"
        COMP_WORDS=(warpcount do) COMP_CWORD=1; _warpcount_completion warpcount
        COMP_WORDS=(warpcount count --gr) COMP_CWORD=2; _warpcount_completion warpcount
        echo "${COMPREPLY[@]}"
    """
    environment = {**os.environ, "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "doctor --grid\n"


@pytest.mark.parametrize(
    ("given", "gathered"),
    [
        ("a.cu -O3 --use_fast_math", ["a.cu", "--nvcc=-O3", "--nvcc=--use_fast_math"]),
        ("-Xptxas -O1 -std=c++20 -arch=sm_80", ["--nvcc=-Xptxas -O1", "--nvcc=-std=c++20", "--arch=sm_80"]),
        ("--nvcc -O3 --kernel -G --json -G", ["--nvcc", "-O3", "--kernel", "-G", "--json", "--nvcc=-G"]),
        ("a.cu -- -O3", ["a.cu", "--", "-O3"]),
    ],
)
def test_nvcc_flags_need_no_prefix(given, gathered):
    assert gather_compiler_flags(given.split(), command_named("static")) == gathered


def test_doctor_reports_the_tools_and_the_cache(tmp_path):
    (tmp_path / "cache/builds").mkdir(parents=True)
    (tmp_path / "cache/builds/entry").write_bytes(bytes(10))
    report = json.loads(warpcount("doctor", "--json", WARPCOUNT_CACHE=str(tmp_path / "cache")).stdout)
    parts = {part["name"]: part for part in report["components"]}
    assert int(parts["nvdisasm"]["version"].split(".")[0]) >= 13
    assert parts["gcc"]["path"] == shutil.which("gcc")
    assert report["shelves"] == [{"name": "builds", "files": 1, "bytes": 10}]


def test_doctor_says_how_to_mend(tmp_path):
    (tmp_path / "nvcc").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "nvcc").chmod(0o755)
    output = warpcount("doctor", PATH=str(tmp_path), WARPCOUNT_CACHE=str(tmp_path / "nvcc/cache")).stdout
    assert "nvcc does not run" in output
    assert "g++ was not found. Install" in output
    assert "Set WARPCOUNT_CACHE" in output


@pytest.mark.parametrize("command", ["static", "run"])
def test_a_header_is_found_and_followed_in_a_folder_that_a_shell_would_misread(tmp_path, command):
    folder = tmp_path / "my $HOME, v2"
    folder.mkdir()
    (folder / "size.h").write_text("#define SIZE 1\n")
    (tmp_path / "k.cu").write_text("#include <size.h>\n__global__ void k() {}\nint main() { k<<<1, SIZE>>>(); }")
    warpcount(command, "k.cu", "-I", folder, cwd=tmp_path)
    (folder / "size.h").write_text("#error edited\n")
    assert "edited" in refusal(command, "k.cu", "-I", folder, cwd=tmp_path)
