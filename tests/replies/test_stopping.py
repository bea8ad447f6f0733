"""When a reply is whole, so that generation can stop."""

import pytest
from harness import SEEDED
from hypothesis import given, settings
from hypothesis import strategies as st
from test_extract import BENCH, BODY, DRAFT, HELPER, REPLIES, USES_HELPER, WHOLE

from pytest_rtlbench import load_suite
from pytest_rtlbench.records import Reply

RUNS_ON = f"\n\n// The next problem\n{DRAFT}\n"


def stopped(benchmark, text, chat=False):
    """What is left of `text` if it arrives a line at a time."""
    suite = benchmark._suite
    problem = suite.problems.get("majority3") or suite.problems["0000"]
    for end in (n + 1 for n, character in enumerate(text) if character == "\n"):
        if suite.can_stop(problem, text[:end], chat=chat):
            return text[:end]
    return text


@pytest.mark.parametrize("name", REPLIES)
def test_stopping_never_changes_a_design(starter, name):
    suite, text = starter._suite, REPLIES[name] + "\n"
    early, late = (Reply(reply) for reply in (stopped(starter, text), text))
    problem = suite.problems["majority3"]
    assert suite.answer(problem, early) == suite.answer(problem, late)


@pytest.mark.parametrize(
    "design",
    [
        BODY,
        WHOLE,
        f"[BEGIN]\n{WHOLE}",
        f"  vote v(a, b, c, y);\nendmodule\n\n{HELPER}",
        f"<think>\n{DRAFT}\n</think>\n{WHOLE}",
        f"  // It ends with endmodule\n{BODY} : TopModule",
    ],
)
def test_a_base_model_stops_after_all_that_its_design_uses(starter, design):
    assert stopped(starter, design + RUNS_ON) == f"{design}\n\n// The next problem\n"


@pytest.mark.parametrize("between", ["", BENCH])
def test_a_reply_that_goes_on_to_correct_itself_is_not_stopped(starter, between):
    text = f"{DRAFT}\n{between}\nWait, that is wrong. Corrected:\n{WHOLE}\n"
    assert starter.check("majority3", stopped(starter, text)).passed


PIECES = [BODY, WHOLE, DRAFT, HELPER, USES_HELPER, BENCH, "  assign y = 0;\nendmodule"]
PIECES += [
    "```verilog",
    "```",
    "[BEGIN]",
    "[DONE]",
    "<think>Hm.</think>",
    "<think>",
    "<|endoftext|>",
    "",
]
PIECES += ["Wait, that is wrong.", "// Wait, the corrected one:", "// Next", "/*", "*/"]
PIECES += ["Question:", "`define M 1", "function f; f = 0; endfunction", "module half("]


@settings(SEEDED, max_examples=300)
@given(st.sampled_from(PIECES[:7]), st.lists(st.sampled_from(PIECES), max_size=6))
def test_whatever_follows_a_stop_changes_nothing(starter, first, others):
    suite, text = starter._suite, "\n".join([first, *others]) + "\n"
    early, late = (Reply(reply) for reply in (stopped(starter, text), text))
    problem = suite.problems["majority3"]
    assert suite.answer(problem, early) == suite.answer(problem, late)


@pytest.mark.parametrize(
    ("text", "chat"),
    [
        (f"{WHOLE}\n", True),
        (f"```verilog\n{DRAFT}\n```\nThat is wrong.\n", False),
        ("  assign y = vote(a, b, c);\nendmodule\n", False),
        (f"`ifdef FAST\n{WHOLE}\n", False),
    ],
    ids=["chat", "fenced draft", "function to come", "open ifdef"],
)
def test_a_design_that_may_still_change_goes_on(starter, text, chat):
    assert stopped(starter, text + "more\n", chat) == text + "more\n"


@pytest.mark.parametrize(
    ("kept", "chat"),
    [
        ("\n  // a note\n  x <= 1;\n", False),
        ("  a | b\n", False),
        ("```verilog\n  x <= 1; // set\n", True),
        ("The next line is:\n```\nend\n", True),
        ("<think>\nx <= 0;\n</think>\nend\n", False),
        ("Okay, so we need x.\nmaybe x <= 0;\n</think>\nend\n", True),
    ],
)
def test_a_line_stops_at_its_end(kept, chat):
    assert stopped(load_suite("starter_repo"), kept + "endmodule\n", chat) == kept


@pytest.mark.parametrize(
    ("text", "truncated"),
    [(BODY + RUNS_ON[:40], False), (BODY[:-3], True), ("  vote v(a, b, c, y);\nendmodule\n", True)],
)
def test_only_a_design_that_the_limit_cut_is_truncated(starter, text, truncated):
    suite = starter._suite
    reply = Reply(text, finish_reason="length")
    assert suite.truncated(suite.problems["majority3"], reply) == truncated


def test_a_draft_in_a_thought_that_the_prompt_opened_is_not_the_answer(starter):
    assert starter.check("majority3", f"{DRAFT}\n// Hm.\n</think>\n{WHOLE}").passed


@pytest.mark.parametrize("later", ["### Response: So.", "[/INST] Sure.", "<think>A</think> So."])
def test_a_marker_after_a_line_does_not_withdraw_it(later):
    assert load_suite("starter_repo").check("0000", f"x <= 1;\n{later}\n").completion == "x <= 1;"
