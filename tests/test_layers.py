"""Imports run one way, as DESIGN.md lays out."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "warpcount"
BASE = {"errors", "garbage", "interruptions", "logs", "patterns", "storage", "results"}
MAY_IMPORT = {
    "errors": "",
    "garbage": "",
    "logs": "",
    "patterns": "",
    "interruptions": "",
    "storage": "",
    "results": "",
    "toolchain": "",
    "gpus": "",
    "ir": "",
    "native": "ir",
    "code": "toolchain gpus profiles",
    "isa": "gpus code ir",
    "dataflow": "gpus code ir isa",
    "certainty": "gpus code ir isa dataflow native",
    "advice": "gpus code dataflow engine models",
    "analysis": "toolchain gpus code dataflow certainty advice",
    "engine": "gpus code ir isa dataflow native certainty",
    "models": "gpus code ir isa dataflow native engine",
    "checking": "gpus code ir isa dataflow native certainty engine",
    "device": "gpus code dataflow certainty engine models advice",
    "host": "toolchain gpus code native certainty engine models advice checking device",
    "api": "gpus code certainty engine checking device",
    "comparison": "toolchain gpus code certainty engine api",
    "profiles": "gpus",
    "report": "",
    "commands": "gpus code advice analysis engine models checking host api profiles report",
    "integrations": "analysis report",
}
ON_TOP = {"__init__", "__main__", "cli"}
FLOORS = {
    "engine": ["inputs", "planning", "compile", "link", "execute", "affine", "summary", "launch"],
    "host": [
        "transport",
        "guards",
        "ctest",
        "origins",
        "range_filters",
        "choice",
        "counting",
        "metrics",
        "attribution",
        "selection",
        "adviser",
        "ledger",
        "executable",
        "registry",
        "callers",
        "leaks",
        "checks",
        "session",
        "execution",
        "launch_queue",
        "calls",
        "loading",
        "contexts",
        "runtime_api",
        "driver_api",
        "nvml_api",
        "libraries",
        "sources",
        "server",
        "spool",
        "run",
        "check",
    ],
    "native": ["layout", "library"],
}
"""Within a package, each part imports only those before it."""
HOOKS = {("results.common", f"report.{name}") for name in ("notebook", "formats", "terminal.console")}
"""Python and Jupyter ask the result itself to print, save and draw."""


def name_of(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts)


MODULES = {name_of(path): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole.removeprefix("warpcount.") in MODULES else node.module


EDGES = {
    (name, target.removeprefix("warpcount."))
    for name, tree in MODULES.items()
    for target in imported(tree)
    if target.startswith("warpcount.")
} - HOOKS


def part(name, depth):
    return name.split(".")[depth]


def test_every_package_has_its_place():
    assert {part(name, 0) for name in MODULES} == {*MAY_IMPORT, *ON_TOP}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below(package):
    allowed = {package, *BASE, *MAY_IMPORT[package].split()}
    assert {edge for edge in EDGES if part(edge[0], 0) == package and part(edge[1], 0) not in allowed} == set()


@pytest.mark.parametrize("package", FLOORS)
def test_a_part_imports_only_those_before_it(package):
    floor = FLOORS[package].index
    inner = {edge for edge in EDGES if all(name.startswith(f"{package}.") for name in edge)}
    assert inner
    assert {edge for edge in inner if floor(part(edge[1], 1)) > floor(part(edge[0], 1))} == set()


def test_there_is_no_cycle():
    """Imports inside functions, and those for the type checker alone, count too."""
    modules = {name: {target for source, target in EDGES if source == name} for name in MODULES}
    packages = {package: allowed.split() for package, allowed in MAY_IMPORT.items()}
    for graph in (modules, packages):
        assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph)


def test_only_the_jit_knows_llvm():
    assert {name for name, tree in MODULES.items() if any("llvmlite" in t for t in imported(tree))} == {
        "engine.compile.jit"
    }


def test_one_place_gives_the_labels():
    """The others declare the three, colour them, or compare with them."""

    def spells_a_label(tree):
        labels = ("exact", "approximate", "schedule-dependent")
        return any(isinstance(node, ast.Constant) and node.value in labels for node in ast.walk(tree))

    spelling = {name for name, tree in MODULES.items() if spells_a_label(tree)}
    assert spelling - {"results.launch", "report.terminal.parts", "analysis.launched"} == {"certainty.verdict"}


def test_a_program_starts_before_the_engine_is_imported():
    probe = "import sys, warpcount.cli.run; print(sorted({'numpy', 'llvmlite'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "[]\n"
