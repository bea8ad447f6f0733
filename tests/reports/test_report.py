"""report.html, in headless Chromium."""

import re
import shutil
from importlib.util import find_spec

import pytest
from harness import BOTH, ONLY_MAJORITY, SAVED, completions

pytestmark = pytest.mark.slow


def shows(page, selector, text):
    from playwright.sync_api import expect

    expect(page.locator(selector)).to_have_text(text)


@pytest.fixture
def browse(project, require):
    require(find_spec("playwright"), "playwright")
    from playwright.sync_api import sync_playwright

    program = require(shutil.which("google-chrome") or shutil.which("chromium"), "Chromium")
    requests, errors = [], []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))

        def open_report(path="run/report.html"):
            page.goto((project / path).as_uri())
            return page

        yield open_report
    assert all(request.startswith("file:") for request in requests) and not errors


def test_scores_charts_comparison_and_items(project, browse):
    project.pytest("reference", BOTH, "--rtlbench-out=base")
    project.pytest(SAVED, "--rtlbench-out=run")
    assert project.rtlbench("report", "run", "--baseline=base").status == 0
    page = browse()
    text = page.inner_text("body")
    for part in ("42.31 [", "ES and EM by context size", "Distribution of context sizes", "pass@k"):
        assert part in text
    assert "FAILED starter pass@1 = 42.31 against the baseline's 100.00" in text
    page.fill("#search", "lost starter_repo")
    shows(page, "#count", "4 of 25")
    page.fill("#search", "first mismatch")
    shows(page, "#sample-count", "10 samples")
    page.click("#items > details > summary")
    item = page.locator("#items > details").first
    item.locator(".wave svg").wait_for()
    for part in (
        "The prompt",
        "The baseline (pass)",
        "Reply",
        "Diff from the reference",
        ", expected",
        ", actual",
    ):
        assert part in item.text_content()


def test_model_text_stays_text(project, browse):
    hostile = "</script><img src=x onerror='window.hit=1'><!--\x00\u202e{{ 7 * 7 }}"
    row = {"task_id": "majority3", "response": hostile}
    project.replay([row], *ONLY_MAJORITY, "--rtlbench-out=run")
    page = browse()
    page.click("#items summary")
    page.get_by_text(r"onerror='window.hit=1'><!--\x00\u202e{{ 7 * 7 }}").wait_for()
    assert page.evaluate("window.hit") is None and not page.locator("img").count()


def test_many_items_are_drawn_a_page_at_a_time_beside_the_papers_rows(project, shared, browse):
    project.pytest(f"replay:{shared}/samples/rtl-repo/VeriGen.jsonl", "--rtlbench-out=run")
    page = browse()
    shows(page, "#count", "1174 of 1174")
    assert page.locator("#items > details").count() == 200
    page.click("#more")
    assert page.locator("#items > details").count() == 400
    assert "GPT-4" in page.inner_text("table")


def gated(project):
    project.pytest("reference", BOTH, "--rtlbench-out=base")
    project.pytest(SAVED, "--rtlbench-baseline=base", "--rtlbench-deep", "--rtlbench-out=run")


def inconclusive(project):
    project.pytest(SAVED, "--rtlbench-out=base")
    project.pytest(SAVED, "--rtlbench-baseline=base", "--rtlbench-out=run")


def incomplete(project):
    project.pytest(SAVED, "-x", "--rtlbench-out=run")


def merged(project):
    for shard in "12":
        project.pytest(SAVED, f"--rtlbench-shard={shard}/2", f"--rtlbench-out={shard}")
    project.rtlbench("merge", "1", "2", "-o", "run")


def rtllm(project):
    project.pytest(
        "reference", "--rtlbench-suite=rtllm", "-k", "comparator or ring", "--rtlbench-out=run"
    )


@pytest.mark.parametrize("make", [gated, inconclusive, incomplete, merged, rtllm])
def test_every_count_links_to_its_items_and_the_page_fits_a_phone(with_data, browse, make):
    make(with_data)
    page = browse()
    page.set_viewport_size({"width": 390, "height": 800})
    links = page.eval_on_selector_all(
        "section a", "links => links.map(a => [a.hash, a.textContent])"
    )
    counts = [
        (address, found)
        for address, text in links
        if (found := re.fullmatch(r"(\d+) (problem|sample)s?", text))
    ]
    assert len(counts) > 4
    for address, found in counts:
        page.evaluate("address => { location.hash = address }", address)
        shows(
            page,
            "#count" if found[2] == "problem" else "#sample-count",
            re.compile(f"^{found[1]} "),
        )
    page.click("#clear")
    page.click("#items summary")
    page.locator("#items pre").first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_address_holds_the_filter_and_the_open_problem(project, browse):
    gated(project)
    page = browse()
    page.select_option("[name=change]", "lost")
    shows(page, "#count", "6 of 25")
    page.select_option("[name=topic]", "fsm")
    page.click("#items summary")
    page.reload()
    shows(page, "#count", "1 of 25")
    page.get_by_text("The baseline (pass)").first.wait_for()
    for _ in range(3):
        page.go_back()
    shows(page, "#count", "25 of 25")
    assert page.input_value("[name=change]") == ""


def test_the_digits_that_differ_on_a_wide_bus_are_marked_and_in_view(project, browse):
    code = "module wide(input [255:0] a, output [255:0] y); assign y = a; endmodule"
    project.write("rows.jsonl", [{"task_id": "wide", "description": "Copy a.", "code": code}])
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    project.replay(
        completions("wide", code.replace("= a", "= a ^ 256'd1 << 40")),
        "--rtlbench-suite=own",
        "--rtlbench-out=run",
    )
    page = browse()
    page.click("#items summary")
    page.locator("tspan.differs").first.wait_for()
    assert page.locator("tspan.differs").count() == 2
    assert page.locator(".names .differs").all_inner_texts() == ["y, expected", "y, actual"]
    assert 0 < page.locator("tspan.differs").first.bounding_box()["x"] < page.viewport_size["width"]
