"""report.html, in headless Chromium."""

import shutil
from importlib.util import find_spec

import pytest
from harness import BOTH, ONLY_MAJORITY, SAVED

pytestmark = pytest.mark.slow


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

        def open_report():
            page.goto((project / "run/report.html").as_uri())
            return page

        yield open_report
    assert len(requests) == 1 and not errors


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
    assert page.inner_text("#count") == "4 of 25"
    page.fill("#search", "first mismatch")
    page.click("#items > details > summary")
    item = page.locator("#items > details").first
    item.locator(".wave svg").wait_for()
    for part in ("The prompt's end", "Reply", "Diff from the reference", ", expected", ", actual"):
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
    assert page.locator("#items > details").count() == 200
    page.click("#more")
    assert page.locator("#items > details").count() == 400
    assert "GPT-4" in page.inner_text("table")
