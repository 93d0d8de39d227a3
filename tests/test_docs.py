"""Runs the manual's commands and Python examples, and checks the figures that they show."""

import doctest
import os
import re
import runpy
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import pytest

import warpcount
from warpcount.analysis.budget_settings import budgets_from
from warpcount.cli.group import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PREDICTED = re.compile(r"[\d.]+(?= us\b| times faster|% of the time|x (?:L1|L2|DRAM)\b)")
"""These move a little with every change of the timing model, so they must be within a tenth."""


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
    check_session(session)


def test_the_readme_shows_what_its_first_command_prints(clone):
    found = re.search(r"\.venv/bin/(warpcount .*?)\n```\s+```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    check_session(f"$ {found[1]}\n{found[2]}")


def check_session(session):
    environment = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}", "COLUMNS": "200"}
    for exchange in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.M)[1:]:
        command, *shown = exchange.splitlines()
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode in (0, 1) or shown, done.stderr
        rest = squeezed(done.stdout + done.stderr)
        assert "Traceback" not in rest
        for piece in filter(None, (squeezed(piece) for line in shown for piece in line.split("..."))):
            found = re.search(r"([\d.]+)".join(map(re.escape, PREDICTED.split(piece))), rest)
            assert found, f"{command}\nlacks {piece!r}:\n{done.stdout}{done.stderr}"
            shown_figures = list(map(float, PREDICTED.findall(piece)))
            assert list(map(float, found.groups())) == pytest.approx(shown_figures, rel=0.1), piece
            rest = rest[found.end() :]


@pytest.mark.parametrize("session", list(blocks("pycon")))
def test_a_python_example_gives_what_the_manual_shows(session, clone):
    example = doctest.DocTestParser().get_doctest(session, {}, "manual", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


@pytest.mark.parametrize("text", list(blocks("toml")))
def test_a_file_of_budgets_is_read(text, tmp_path):
    (tmp_path / "budgets.toml").write_text(text)
    assert len(budgets_from(tmp_path / "budgets.toml").overrides) == text.count("[[override]]")


@pytest.mark.parametrize("text", [*blocks("cuda"), *blocks("python"), *blocks("cmake")])
def test_code_is_quoted_from_an_example_or_from_the_source(text):
    patterns = ("examples/**/*.cu", "examples/**/*.py", "examples/**/CMakeLists.txt", "src/**/*.py")
    assert any(text in path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "recorder/README.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_index_has_every_page():
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*/*.md") if f"({page.parent.name}/{page.name})" not in index] == []


@pytest.mark.parametrize("name", [name for name in COMMANDS if (ROOT / f"docs/reference/{name}.md").exists()])
def test_a_commands_page_has_its_options_and_no_others(name):
    page = (ROOT / f"docs/reference/{name}.md").read_text()
    options = [one.opts + one.secondary_opts for one in import_module(f"warpcount.cli.{name}").command.params]
    named = set(re.findall(r"`(--?[\w-]+)", page))
    assert [spellings for spellings in options if spellings[0][0] == "-" and not named & set(spellings)] == []
    in_table = re.findall(r"`(--[\w-]+)", " ".join(re.findall(r"^\| (`-[^|]*)", page, re.M)))
    assert set(in_table) <= {spelling for spellings in options for spelling in spellings}


def test_the_public_names_are_those_that_the_manual_lists():
    assert set(re.findall(r"^\| `warpcount\.(\w+)", (ROOT / "docs/reference/api.md").read_text(), re.M)) == set(
        warpcount.__all__
    )


def test_the_list_of_calls_is_current():
    page = runpy.run_path(str(ROOT / "docs/calls.py"))["page"]()
    assert (ROOT / "docs/reference/calls.md").read_text() == page, "run python docs/calls.py"
