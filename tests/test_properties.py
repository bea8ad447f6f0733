"""Seeded property tests."""

import json
import re
from contextlib import closing

import pytest
from harness import EXAMPLE, SEEDED, read_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.models.replay import SavedReplies
from pytest_rtlbench.records import Answer
from pytest_rtlbench.replies.design import find_design
from pytest_rtlbench.replies.line import extract_line
from pytest_rtlbench.storage.reader import read_summary

expressions = st.recursive(
    st.sampled_from(["a", "b", "c", "1'bx", "d", "(a & b | c & (a | b))"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("&|^+?"), inner).map(" ".join).map("({})".format)
    ),
    max_leaves=4,
)
PIECES = [
    *("module ", "TopModule", "(input a);", "endmodule", "assign y = a;", "\n", "```", "verilog"),
    *("[BEGIN]", "[DONE]", "<think>", "</think>", "/*", "*/", "//", '"', "`ifdef ", "Here:", "\\"),
]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
KEYS = [
    *("task_id", "completion", "response", "generated", "label", "suite", "prompt", "suites"),
    *("models", "gates", "sources", "starter", "kind", "path", "sampling", "format", "complete"),
]
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def judges(icarus):
    def judge(warm):
        return closing(Judge(JudgeSettings(icarus.bin, cold=not warm, no_cache=True)))

    with judge(True) as warm, judge(False) as cold:
        yield warm, cold


@settings(SEEDED, max_examples=10)
@given(expressions)
def test_warm_and_cold_simulators_agree(starter, judges, expression):
    problem = starter._problem("majority3")
    answers = [Answer.of(f"assign y = {expression};\nendmodule", problem.header)]
    warm, cold = (judge.verdicts(problem.testbench, answers) for judge in judges)
    assert warm == cold


SAVED = [row for row in read_rows(EXAMPLE) if row["suite"] == "starter"]
GAPS = [" ", "\t", "\n\n", "\r\n", " /* $finish; endmodule */ ", " // force tb.stats1 = 0;\n"]


@settings(SEEDED, max_examples=30)
@given(st.sampled_from(SAVED), st.randoms(use_true_random=False))
def test_comments_and_layout_never_change_a_verdict(starter, row, chance):
    code = re.sub("//.*", "", starter.check(row["task_id"], row["response"]).completion)
    spaced = re.sub(r"\s+", lambda _: chance.choice(GAPS), code)
    before, after = (starter.check(row["task_id"], x, extract=False) for x in (code, spaced))
    assert before.verdict == after.verdict


@settings(SEEDED, max_examples=400)
@given(replies)
def test_the_extractors_never_crash_or_invent(reply):
    assert extract_line(reply) in reply
    for header in ("", "module TopModule(input a);"):
        code = find_design(reply, "TopModule", header).answer.code
        assert all(line in reply or line == header for line in code.split("\n"))


@settings(SEEDED, max_examples=150)
@given(st.binary() | st.text().map(str.encode) | documents.map(json.dumps).map(str.encode))
def test_readers_give_a_result_or_a_message_that_names_the_file(tmp_path_factory, content):
    folder = tmp_path_factory.getbasetemp()
    path = folder / "summary.json"
    path.write_bytes(content)
    for read in (
        lambda: SavedReplies(path).close(),
        lambda: load_config(path, folder),
        lambda: read_summary(folder),
    ):
        try:
            read()
        except RtlbenchError as error:
            assert str(folder) in str(error)
