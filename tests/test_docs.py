"""Runs the manual's commands and Python examples, and checks the figures that they show."""

import doctest
import os
import re
import runpy
import subprocess
import sysconfig
from pathlib import Path

import pytest

import warpcount
from warpcount.analysis.budget_settings import budgets_from

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(language):
    for page in PAGES:
        found = re.findall(f"^(<!-- slow -->\n)?```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
        for number, (is_slow, text) in enumerate(found):
            marks = [pytest.mark.thorough] * bool(is_slow)
            yield pytest.param(text, id=f"{page.parent.name * (page.parent != ROOT)}-{page.stem}-{number}", marks=marks)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("session", list(blocks("console")))
def test_a_command_prints_what_the_manual_shows(session, clone):
    environment = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}", "COLUMNS": "200"}
    for exchange in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.M)[1:]:
        command, *shown = exchange.splitlines()
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode in (0, 1) or shown, done.stderr
        rest = squeezed(done.stdout + done.stderr)
        assert "Traceback" not in rest
        for piece in filter(None, (squeezed(piece) for line in shown for piece in line.split("..."))):
            assert piece in rest, f"{command}\n{done.stdout}{done.stderr}"
            rest = rest.partition(piece)[2]


@pytest.mark.parametrize("session", list(blocks("pycon")))
def test_a_python_example_gives_what_the_manual_shows(session, clone):
    example = doctest.DocTestParser().get_doctest(session, {}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


@pytest.mark.parametrize("text", list(blocks("toml")))
def test_a_file_of_budgets_is_read(text, tmp_path):
    (tmp_path / "budgets.toml").write_text(text)
    assert len(budgets_from(tmp_path / "budgets.toml").overrides) == text.count("[[override]]")


@pytest.mark.parametrize("text", list(blocks("cmake")))
def test_the_cmake_project_is_the_example_that_is_built(text):
    assert text == (ROOT / "examples/cmake/CMakeLists.txt").read_text()


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_public_names_are_those_that_the_manual_lists():
    assert set(re.findall(r"^\| `warpcount\.(\w+)", (ROOT / "docs/reference/api.md").read_text(), re.M)) == set(
        warpcount.__all__
    )


def test_the_list_of_calls_is_current():
    page = runpy.run_path(str(ROOT / "docs/calls.py"))["page"]()
    assert (ROOT / "docs/reference/calls.md").read_text() == page, "run python docs/calls.py"
