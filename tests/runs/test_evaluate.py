"""evaluate(): a whole run from Python."""

import json

import pytest
from harness import ROOT

from pytest_rtlbench import RtlbenchError, evaluate, load_suite


def test_evaluate_writes_the_same_folder_and_records_only_what_applied(starter, tmp_path):
    def greedy(prompt, task_id, max_tokens):
        return {"text": starter.reference(task_id), "prompt_tokens": 3, "completion_tokens": 2}

    options = {"samples": 2, "k": [1, 2], "min": "starter:pass@1=90", "no_cache": True}
    summary = evaluate(greedy, "starter", out=tmp_path / "run", **options)
    assert summary == json.loads((tmp_path / "run/summary.json").read_text())
    suite = summary["suites"]["starter"]
    assert suite["metrics"] == {"pass@1": 100, "pass@2": 100} and summary["completion_tokens"] == 52
    assert suite["setup"]["sampling"] == dict.fromkeys(["temperature", "top_p", "top_k"]) | {
        "max_tokens": 1024
    }
    assert summary["gates"][0]["status"] == "passed"


def test_evaluate_takes_a_loaded_suite_and_a_slice():
    rows = load_suite("rows", config=ROOT / "examples/own_designs/benchmarks.yaml")
    assert evaluate("reference", rows, task_ids=["larger"])["suites"]["rows"]["problems"] == 1
    with pytest.raises(RtlbenchError, match="Did you mean 'larger'"):
        evaluate("reference", rows, task_ids=["large"])


def test_evaluate_raises_a_fault_and_a_misspelt_option():
    with pytest.raises(RtlbenchError, match="ZeroDivisionError"):
        evaluate(lambda prompt: 1 / 0, "starter_repo")
    with pytest.raises(RtlbenchError, match="Did you mean 'baseline'"):
        evaluate("reference", "starter_repo", basline="old")
