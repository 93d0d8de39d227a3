"""The HTML page, in real Chromium."""

import os
import re
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from report import made_up
from results.saved import SAVED

from warpcount.analysis.sassdiff import Line, diff_listings
from warpcount.report.formats import render
from warpcount.results.advice import Advice
from warpcount.results.common import SourceLine
from warpcount.results.documents import read_result
from warpcount.results.issue import IssueLoop
from warpcount.results.static import Share

PHONE = {"width": 400, "height": 700}
HIDDEN_ON_A_PHONE = """() => {
    const cells = [...document.querySelectorAll(".row > :not(:empty)")];
    const outside = cells.filter((cell) => {
        const [own, row] = [cell, cell.parentNode].map((node) => node.getBoundingClientRect());
        return own.left < 0 || own.right > innerWidth || own.bottom > row.bottom + 1;
    });
    const tiny = [...document.querySelectorAll("svg text")].filter((text) => text.getBoundingClientRect().height < 10);
    return [...outside, ...tiny].map((node) => node.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if found is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found or "chromium", args=["--disable-quic"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page. At the end, it must have raised no error and loaded nothing else."""
    page = browser.new_page(offline=True)
    path = tmp_path / "report.html"
    complaints, requests = [], set()
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.add(request.url))

    def open_page(result):
        path.write_bytes(render(result, "html"))
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert (complaints, requests) == ([], {path.as_uri()})


def pane(page, name):
    return page.get_by_role("grid", name=name, exact=True)


def selected(grid):
    return grid.locator("[aria-selected]")


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_command_has_a_page_that_can_be_read_on_a_phone(opened, path):
    page = opened(read_result(path))
    expect(page.locator("h1")).to_have_count(1)
    expect(page.get_by_role("gridcell").first).to_be_visible()
    page.set_viewport_size(PHONE)
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.evaluate(HIDDEN_ON_A_PHONE) == []


def test_the_answer_is_on_top(opened):
    page = opened(made_up.launch())
    expect(page.locator("main > :first-child")).to_have_text("180 warp instructions executed (exact)")


def test_names_and_source_stay_text(opened):
    page = opened(made_up.launch(text=made_up.MARKUP, name=made_up.MARKUP, file=made_up.MARKUP))
    expect(pane(page, "Source").get_by_text(made_up.MARKUP, exact=True)).to_have_count(11)
    expect(page.locator("img, b")).to_have_count(0)
    assert page.title() == f"{made_up.MARKUP} - warpcount"


def test_source_and_code_are_linked_both_ways(opened):
    page = opened(made_up.launch(400))
    source, code = pane(page, "Source"), pane(page, "Instructions")
    code.get_by_text("IADD3 R390").click()
    expect(source.locator(".linked [role=gridcell]")).to_have_text(["388", "98", "x += 1;"])
    source.get_by_text("81", exact=True).click()
    expect(code.locator(".linked > :last-child")).to_have_text([f"@P0 IADD3 R{index}" for index in range(320, 324)])
    expect(selected(code)).to_be_in_viewport()


def test_it_works_by_keyboard(opened):
    page = opened(made_up.launch(400))
    source, code = pane(page, "Source"), pane(page, "Instructions")
    page.get_by_role("searchbox", name="Find in the code and source").fill("R123")
    page.keyboard.press("Enter")
    expect(selected(code)).to_contain_text("R123")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(source).to_be_focused()
    expect(selected(code)).to_contain_text("R124")
    for key in ("Tab", "Home"):
        page.keyboard.press(key)
    expect(selected(source).get_by_role("gridcell")).to_have_text(["0", "1", "x += 1;"])


def test_a_breakdown_leads_to_its_instruction(opened):
    page = opened(made_up.launch(400))
    pane(page, "Never ran").get_by_text("0000-0030").click()
    expect(selected(pane(page, "Instructions"))).to_contain_text("IADD3 R0")
    expect(selected(pane(page, "Instructions"))).to_be_in_viewport()


def channels(locator, name):
    colour = locator.evaluate("(node, name) => getComputedStyle(node)[name]", name)
    return [float(channel) for channel in re.findall(r"[\d.]+", colour)]


def luminance(colour):
    weights = (0.2126, 0.7152, 0.0722)
    return sum(weight * (value / 255) ** 2.2 for weight, value in zip(weights, colour, strict=False))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_hot_and_dead_code_stand_apart_and_stay_readable(opened, scheme):
    page = opened(made_up.launch())
    page.emulate_media(color_scheme=scheme)
    counts = pane(page, "Instructions").locator(".body .row > :first-child")
    dead, warm, hot = counts.first, counts.nth(4), counts.last
    assert 0 == channels(dead, "backgroundColor")[3] < channels(warm, "backgroundColor")[3]
    assert channels(warm, "backgroundColor")[3] < channels(hot, "backgroundColor")[3]
    paper = luminance(channels(pane(page, "Instructions"), "backgroundColor"))
    assert (paper > 0.5) == (scheme == "light")
    inks = [luminance(channels(cell, "color")) for cell in (dead, hot)]
    dim, full = [(max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) for ink in inks]
    assert 4.5 < dim < full


@pytest.mark.thorough
def test_a_huge_kernel_draws_only_what_is_in_view(opened):
    page = opened(made_up.launch(100_000))
    code = pane(page, "Instructions")
    expect(code.get_by_text("R99999")).to_be_visible()
    code.press("Home")
    expect(selected(code)).to_contain_text("IADD3 R0")
    code.evaluate("node => node.scrollTop = node.scrollHeight / 2")
    expect(code.get_by_text("R50005")).to_be_in_viewport()
    assert page.locator("*").count() < 5000


def test_a_huge_library_has_a_treemap_to_open_and_a_table_to_filter(opened):
    page = opened(made_up.library(5000))
    tiles = page.locator(".tile")
    expect(tiles).to_have_count(10)
    whole, largest = page.locator(".tiles").bounding_box(), tiles.first.bounding_box()
    share = largest["width"] * largest["height"] / (whole["width"] * whole["height"])
    assert share == pytest.approx(sum(range(10, 5001, 10)) / sum(range(5001)), rel=0.01)
    tiles.first.press("Enter")
    expect(page.get_by_role("button", name="family0<5000>")).to_have_count(1)

    table = pane(page, "All kernels")
    page.get_by_role("searchbox", name="Filter All kernels").fill("<499")
    expect(table.locator(".body .row")).to_have_count(11)
    for _ in range(2):
        table.get_by_role("button", name="instructions").click()
    expect(table.locator(".body .row").first).to_contain_text("<499>")
    assert page.locator("*").count() < 5000


def saved(name):
    return read_result(next(path for path in SAVED if path.stem == name))


def test_a_sweep_is_plotted(opened):
    result = saved("sweep")
    page = opened(result)
    heights = [float(point.get_attribute("cy")) for point in page.locator("svg circle").all()]
    assert len(set(heights)) == len(result.points)
    assert heights == sorted(heights, reverse=True)


def test_a_diff_shows_both_sides(opened):
    result = saved("diff")
    grid = pane(opened(result), "Instructions")
    for mark, tone in (("-", "bad"), ("+", "good")):
        texts = [f"{mark} {line.text}" for line in result.listing if line.mark == mark]
        expect(grid.locator(f".{tone}:not(:empty)")).to_have_text(texts)


def test_a_program_shows_the_code_of_each_kernel(opened):
    result = saved("run")
    page = opened(result)
    for index, kernel in enumerate(result.kernels):
        page.get_by_role("combobox", name="Kernel").select_option(index=index)
        expect(pane(page, "Instructions").locator(".body .row")).to_have_count(len(kernel.instructions))


def test_a_time_leads_from_a_line_to_its_code_and_fits_a_phone(opened):
    result = read_result(next(path for path in SAVED if path.stem == "time"))
    sources = {file: dict.fromkeys(lines, made_up.MARKUP) for file, lines in result.sources.items()}
    page = opened(replace(result, demangled=made_up.MARKUP, sources=sources))
    page.set_viewport_size({"width": 400, "height": 800})
    expect(page.locator("h1")).to_contain_text("predicted on H100 (expected error")
    expect(page.get_by_role("img", name="Roofline").locator("circle")).to_be_visible()
    pane(page, "Lines that wait").get_by_text("matmul.cu:10").click()
    expect(selected(pane(page, "Instructions"))).to_contain_text("long_scoreboard")
    expect(page.locator("img, b")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def legend(page):
    return page.locator(".legend").first


def test_a_diff_shows_each_sides_own_registers_and_has_a_search_and_a_legend(opened):
    old, new = ([Line(0, f"MOV R{register}, R0"), Line(16, last)] for register, last in ((1, "NOP"), (7, "EXIT")))
    page = opened(replace(saved("diff"), listing=diff_listings(old, new)))
    code = pane(page, "Instructions")
    expect(code.locator(".body .row").first.get_by_role("gridcell")).to_have_text(
        ["0000", "MOV R1, R0", "0000", "MOV R7, R0"]
    )
    page.get_by_role("searchbox").fill("exit")
    page.keyboard.press("Enter")
    expect(selected(code)).to_contain_text("+ EXIT")
    expect(legend(page)).to_contain_text("was removed")


def test_the_treemap_leads_to_a_kernels_opcodes_and_lines_and_back_undoes_each_step(opened):
    result = made_up.library(20)
    lines = {"line": (Share("a.cu:1", 15), Share("a.cu:2", 5))}
    largest = replace(result.kernels[-1], opcodes={"FFMA": 12, "LDG": 8}, breakdowns=lines)
    page = opened(replace(result, kernels=(*result.kernels[:-1], largest)))
    names = page.locator(".tile > :first-child")
    for _ in range(2):
        page.locator(".tile").first.click()
    expect(names).to_have_text(["FFMA", "LDG"])
    page.get_by_role("button", name="By line").click()
    expect(names).to_have_text(["a.cu:1", "a.cu:2"])
    page.get_by_role("link", name="All kernels").click()
    for expected in (["a.cu:1", "a.cu:2"], ["FFMA", "LDG"], ["void family0<20>(int*)", "void family0<10>(int*)"]):
        page.evaluate(
            "new Promise(done => { addEventListener('popstate', () => done(), {once: true}); history.back(); })"
        )
        expect(names).to_have_text(expected)


def test_a_lines_marked_rows_add_up_to_its_figure_when_code_is_inlined_there(opened):
    result = made_up.launch()
    call = result.instructions[-1].source
    rows = [replace(row, source=row.source + call) if row.inst_executed == 2 else row for row in result.instructions]
    page = opened(replace(result, instructions=tuple(rows)))
    source, code = pane(page, "Source"), pane(page, "Instructions")
    source.get_by_text("10", exact=True).click()
    expect(selected(source).get_by_role("gridcell")).to_have_text(["36", "44", "10", "x += 1;"])
    expect(code.locator(".linked > :first-child")).to_have_text(["9"] * 4)
    expect(code.locator(".related > :first-child")).to_have_text(["2"] * 4)


@pytest.mark.parametrize(
    "size", [PHONE, pytest.param({"width": 1300, "height": 500}, marks=pytest.mark.thorough)], ids=["phone", "desk"]
)
def test_find_searches_the_source_too_and_both_selections_are_on_screen(opened, size):
    result = made_up.launch(800)
    texts = {file: lines | {7: "needle();", 150: "another(needle);"} for file, lines in result.sources.items()}
    page = opened(replace(result, sources=texts))
    page.set_viewport_size(size)
    page.get_by_role("searchbox", name="Find in the code and source").fill("Needle")
    for key, text, register in (("Enter", "needle", 24), ("Enter", "another", 596), ("Shift+Enter", "needle", 24)):
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press(key)
        for name, shown in (("Source", f"{text}("), ("Instructions", f"R{register}")):
            expect(selected(pane(page, name))).to_contain_text(shown)
            expect(selected(pane(page, name)).get_by_role("gridcell").first).to_be_in_viewport(ratio=0.9)


def test_kernels_of_one_name_differ_in_the_menu_and_each_row_leads_to_its_own(opened):
    result = made_up.library(2)
    twins = tuple(replace(one, name="twin", demangled="twin()", file=f"{one.total}.cubin") for one in result.kernels)
    page = opened(replace(result, kernels=twins))
    menu = page.get_by_role("combobox", name="Kernel")
    expect(menu.locator("option")).to_have_text(
        ["#1 twin() (sm_90, 2 instructions; 2.cubin)", "#2 twin() (sm_90, 1 instruction; 1.cubin)"]
    )
    pane(page, "All kernels").get_by_text("1.cubin").click()
    expect(menu).to_have_value(re.compile("^#2"))
    page.go_back()
    expect(menu).to_have_value(re.compile("^#1"))


def test_a_kernel_that_is_too_small_for_the_menu_opens_in_the_treemap(opened):
    page = opened(made_up.library(120))
    page.get_by_role("searchbox", name="Filter All kernels").fill("<3>")
    pane(page, "All kernels").get_by_text("family3<3>").click()
    expect(page.locator(".tile > span")).to_have_text(["IMAD", "3"])
    expect(page.locator(".tile")).to_be_in_viewport()


def test_a_programs_rows_and_findings_lead_to_their_kernels(opened):
    result = saved("run")
    last = result.kernels[-1]
    row = last.instructions[3]
    finding = Advice(
        "division", last.demangled, "It costs.", "Mend it.", 2, (SourceLine("a.cu", 7),), "", (row.address,)
    )
    page = opened(replace(result, advice=(finding,)))
    for name in ("Launches", "Kernels"):
        expect(pane(page, name).locator(".body .row:not(.leads)")).to_have_count(0)
    page.get_by_role("link", name="a.cu:7").click()
    expect(page.get_by_role("combobox").locator(":checked")).to_contain_text(last.demangled)
    expect(selected(pane(page, "Instructions"))).to_contain_text(row.text)
    expect(selected(pane(page, "Instructions"))).to_be_in_viewport()


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["count", "time"])
def test_a_row_that_looks_like_a_link_selects_an_instruction(opened, name):
    page = opened(saved(name))
    code, tables = pane(page, "Instructions"), page.locator(".grid:not(.listing .grid):has(.leads)").all()
    assert tables
    for table in tables:
        code.press("End")
        before = code.get_attribute("aria-activedescendant")
        table.locator(".leads").first.click()
        expect(code).not_to_have_attribute("aria-activedescendant", before)


@pytest.mark.parametrize(("name", "term"), [("issue", "inst_issued2"), ("explain", "executed")])
def test_issue_and_explain_have_a_legend(opened, name, term):
    expect(legend(opened(saved(name))).get_by_text(term, exact=True)).to_be_visible()


def test_a_loop_of_the_issue_model_leads_to_its_code(opened):
    result = saved("issue")
    kernel, row = result.kernels[0], result.kernels[0].instructions[2]
    loop = IssueLoop(row.address, row.address, 0, kernel.one_pass)
    page = opened(replace(result, kernels=(replace(kernel, loops=(loop,)),)))
    page.get_by_text(f"loop {row.address:04x}").click()
    expect(selected(pane(page, "Instructions"))).to_contain_text(row.text)


def test_the_rows_of_compare_and_check_lead_to_their_versions_and_findings(opened):
    compared, checked = saved("compare"), saved("check")
    page = opened(compared)
    pane(page, "Versions").locator(".leads").last.click()
    built = [variant.name for variant in compared.variants if variant.kernel]
    expect(page.get_by_role("combobox", name="Version")).to_have_value(built[-1])
    page = opened(replace(checked, findings=checked.findings[:1] * 6))
    page.get_by_role("grid").first.locator(".body .row").last.click()
    expect(page.get_by_role("heading", name="6. ")).to_be_in_viewport()
