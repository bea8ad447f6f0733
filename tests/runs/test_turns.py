"""Asking again with the compiler's messages."""

import json

import pytest
from harness import ONLY_MAJORITY, RIGHT, WRONG
from loopback import completion, model

pytestmark = pytest.mark.usefixtures("usual_cache")

BROKEN = "assign y = q;\nendmodule\n"


def test_turns_go_on_until_the_design_compiles(project, serve):
    def reply(request):
        if len(request.body["messages"]) > 2:
            return completion(request, RIGHT)
        return completion(request, BROKEN if len(server.posted) == 1 else WRONG)

    server = serve(model(reply))
    options = [server.endpoint, *ONLY_MAJORITY, "--rtlbench-samples=2", "--rtlbench-concurrency=1"]
    ran = project.pytest("tuned", *options, "--rtlbench-turns=3", "--rtlbench-out=run")
    assert "1 problem, 2 samples" in ran.out and "4 samples" not in ran.out
    assert (
        project.metrics("starter") == {"pass@1": 50, "first_pass@1": 0} and len(server.posted) == 3
    )
    (turn,) = project.samples()[0]["earlier"]
    assert (
        turn["response"] == BROKEN
        and turn["feedback"] == server.posted[1]["messages"][-1]["content"]
    )
    assert "Unable to bind" in turn["feedback"]
    assert project.pytest("tuned", *options, "--rtlbench-baseline=run").refused(
        "turns: 3, then none"
    )

    project.write("run/summary.json", json.dumps(project.summary() | {"complete": False}))
    project.pytest(
        "tuned", *options, "--rtlbench-turns=3", "--rtlbench-out=run", "--rtlbench-resume"
    )
    assert len(server.posted) == 3 and project.samples()[0]["earlier"] == [turn]
