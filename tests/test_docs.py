"""The manual agrees with the source, and its links lead somewhere."""

import ast
import re

import pytest
from harness import ROOT

from pytest_rtlbench.config.options import OPTIONS

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))


def links(page):
    """Each file that a page links to, with the anchor or an empty text."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def texts(node):
    """The strings below a node, without docstrings. An f-string has ... for each of its values."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(x.value if isinstance(x, ast.Constant) else "..." for x in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


@pytest.fixture(scope="module")
def source_texts():
    paths = (ROOT / "pytest_rtlbench").rglob("*.py")
    return {text for path in paths for text in texts(ast.parse(path.read_text()))}


def test_the_docs_name_every_option_and_no_other():
    named = {
        page: set(re.findall(r"--rtlbench-([a-z-]+)", page.read_text()))
        for page in [README, *PAGES]
    }
    assert named[DOCS / "reference/options.md"] == set(OPTIONS) == set().union(*named.values())


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *PAGES]:
        for target, anchor in links(page):
            assert target.exists(), f"{page} links to {target}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
                assert anchor in anchors, f"{page} links to {target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} <= {target for target, _ in links(README)}


def test_every_message_in_troubleshooting_is_in_the_source(source_texts):
    first_cells = re.findall(r"(?m)^\| (.*?) \|", (DOCS / "troubleshooting.md").read_text())
    messages = re.findall(r"`([^`]+)`", " ".join(first_cells))
    assert messages
    assert [x for x in messages if not any(x in text for text in source_texts)] == []


def test_every_documented_variable_is_read_by_the_source(source_texts):
    named = set(re.findall(r"RTLBENCH_[A-Z_]+", (DOCS / "reference/environment.md").read_text()))
    # A name that is a whole string is a key of the environment, and not a word in a message.
    assert named and named <= source_texts
