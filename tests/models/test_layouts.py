"""Saved output, as other tools leave it."""

import json

import pytest
from harness import MAJORITY, ONLY_MAJORITY, RIGHT, WRONG, completions, majority_as_v1, read_rows

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.models.layouts import saved_rows

pytestmark = pytest.mark.usefixtures("usual_cache")

HEADER = majority_as_v1()["prompt"]
CODES = [HEADER + WRONG] * 9 + [HEADER + RIGHT]


def batch_row(custom_id, text):
    body = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
    return {"custom_id": custom_id, "error": None, "response": {"status_code": 200, "body": body}}


LAYOUTS = {
    "verilogeval v2": {
        **{f"saved/majority3/majority3_sample{n}.sv": code for n, code in enumerate(CODES, 1)},
        "saved/majority3/majority3_sample1-sv-iv-test.log": "Mismatches: 0",
        "saved/majority3/majority3_sample1": b"\xff",
    },
    "rtllm": {f"saved/t{n}/majority3.v": code for n, code in enumerate(CODES, 1)},
    "a fork of rtllm": {f"saved/test_{n}/majority3.v": code for n, code in enumerate(CODES, 1)},
    "array": {"saved": "\ufeff" + json.dumps(completions("majority3", *CODES), indent=1)},
    "turtle": {
        "saved": json.dumps(
            [[{"generation": c, "test_path": "/x/majority3_test.sv"} for c in CODES]]
        )
    },
    "batch": {"saved": [batch_row(f"majority3-{n}", c) for n, c in enumerate(CODES, 1)][::-1]},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_scored_in_order(project, name):
    for path, content in LAYOUTS[name].items():
        project.write(path, content)
    project.evaluate("replay:saved", **MAJORITY, out="run")
    assert [row["passed"] for row in project.samples()] == [False] * 9 + [True]
    scored = project.rtlbench("score", "saved", "--suite=starter", "--partial", "--k=10")
    assert scored.out == "{'pass@10': 1.0}\n"


def test_a_design_that_one_of_rtllms_tries_lacks_is_a_failed_sample(project):
    project.write("t1/calender.v", "one")
    project.write("t2/accu.v", "two")
    rows = [(row["task_id"], row["completion"]) for _, row in saved_rows(project.path)]
    assert rows == [("accu", ""), ("accu", "two"), ("calendar", "one"), ("calendar", "")]


def test_an_agents_folder_for_each_problem(project):
    project.write("a/TopModule.v", "left")
    project.write("a/response.json", '{"response": "said"}')
    project.write("b/response.json", json.dumps(batch_row("b", "asked")["response"]["body"]))
    project.write("problem_c/response.json", '\ufeff{"code": "kept"}')
    project.write("logs/run.txt", "")
    rows = [row for _, row in saved_rows(project.path)]
    texts = {row["task_id"]: row.get("completion") or row["response"] for row in rows}
    assert texts == {"a": "left", "b": "asked", "c": "kept"}
    project.write("d/response.json", '{"error": {"message": "overloaded"}}')
    with pytest.raises(RtlbenchError, match=r"d/response\.json: the server gave up.*overloaded"):
        list(saved_rows(project.path))


def test_a_failed_request_of_a_batch_is_not_scored(project):
    path = project.write(
        "out.jsonl", [{"custom_id": "a", "response": None, "error": {"code": "expired"}}]
    )
    with pytest.raises(RtlbenchError, match=r"out\.jsonl:1: for a, the server gave up.*expired"):
        list(saved_rows(path))


def test_an_exported_batch_comes_back(project, starter):
    project.rtlbench(
        "export",
        "starter",
        "--batch",
        "--samples=2",
        "--mode=chat",
        "--model=org/tuned",
        "-o",
        "in.jsonl",
    )
    asked = read_rows(project / "in.jsonl")
    assert (asked[0]["url"], asked[0]["body"]["model"]) == ("/v1/chat/completions", "org/tuned")
    rows = [
        batch_row(row["custom_id"], starter.reference(row["custom_id"].split("::")[1]))
        for row in asked
    ]
    assert "13 problems, 26 samples" in project.replay(rows[::-1]).out


def test_raw_replies_under_the_name_completion_are_pointed_out(project):
    ran = project.replay(completions("majority3", f"```verilog\n{RIGHT}```"), *ONLY_MAJORITY, "-v")
    assert ran.refused("name the field `response`", "cause: text that is not Verilog")
