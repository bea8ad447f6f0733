"""A baseline that an older test judged is judged again, and its folder is left as it is."""

import json

import pytest
from harness import ALLOW

pytestmark = pytest.mark.usefixtures("usual_cache")

RIGHT = "module add(input [3:0] a, b, output [4:0] y); assign y = a + b; endmodule"
WRONG = RIGHT.replace("a + b", "a ^ b")
OWN = "--rtlbench-suite=own"
NOTE = (
    "old was judged by an older test, so today's test judged its 24 stored answers again, "
    "and 12 changed"
)


def answers(*codes):
    return [{"task_id": f"p{n}", "response": code} for n in range(12) for code in codes]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def old(project):
    """A run folder as an earlier release wrote it, in which the XORs passed too."""
    project.write(
        "rows.jsonl",
        [{"task_id": f"p{n}", "description": "Add.", "code": RIGHT} for n in range(12)],
    )
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    project.write("before.jsonl", answers(RIGHT, RIGHT))
    project.evaluate("replay:before.jsonl", "own", out="old")
    summary, rows = project.summary("old"), project.samples("old")
    del summary["suites"]["own"]["setup"]["test"]
    for row in rows[1::2]:
        row["response"] = row["completion"] = WRONG
    project.write("old/summary.json", json.dumps(summary))
    project.write("old/samples.jsonl", rows)
    before = files(project / "old")
    yield
    assert files(project / "old") == before


@pytest.mark.usefixtures("old")
def test_a_stricter_test_is_not_taken_for_a_worse_model(project):
    ran = project.replay(
        answers(RIGHT, WRONG), OWN, "--rtlbench-baseline=old", "--rtlbench-out=new", ALLOW
    )
    assert ran.status == 0 and NOTE in ran.out and "against the baseline's 50.00" in ran.out
    for command in (["compare", "old", "new"], ["compare", "new", "old"]):
        ran = project.rtlbench(*command, ALLOW)
        assert ran.status == 0 and NOTE in ran.out and "50.00 ->  50.00" in ran.out, ran.text
    assert "different versions of the test" in project.rtlbench("history", "old", "new").out
    (project / "benchmarks.yaml").unlink()
    assert project.rtlbench("compare", "old", "new").refused("needs the suite")
    assert project.rtlbench("compare", "old", "old", ALLOW).status == 0


@pytest.mark.usefixtures("old")
def test_a_worse_model_still_fails(project):
    ran = project.replay(answers(WRONG, WRONG), OWN, "--rtlbench-baseline=old")
    assert ran.refused("gate FAILED: own pass@1 = 0.00 against the baseline's 50.00")
