"""A function, a saved file and a server share one reading of how a reply ended."""

import pytest
from harness import ONLY_MAJORITY
from loopback import completion, model

CUT = "assign y = a &"
CEILING = "--rtlbench-max=starter:truncated=0"


@pytest.fixture(params=["function", "file", "server"])
def ending_with(request, project, serve):
    def run(reason, *options):
        options = [*ONLY_MAJORITY, "--rtlbench-out=run", *options]
        if request.param == "function":
            reply = {"text": CUT, "finish_reason": reason}
            project.write("agent.py", f"def ask(prompt):\n    return {reply!r}\n")
            return project.pytest("python:agent:ask", *options)
        if request.param == "file":
            row = {"task_id": "majority3", "response": CUT, "finish_reason": reason}
            return project.replay([row], *options)
        server = serve(model(lambda asked: completion(asked, CUT, reason)))
        return project.pytest("tuned", server.endpoint, *options)

    return run


def test_a_fault_is_not_scored(project, ending_with):
    assert ending_with("abort", "--rtlbench-min=starter:pass@1=0").refused("abort", "1 error")
    assert not project.samples()


def test_any_name_for_the_token_limit_is_truncated(project, ending_with):
    assert ending_with("max_tokens", CEILING).refused(
        "gate FAILED", "1 of 1 replies were truncated"
    )


def test_an_answer_that_came_only_as_reasoning_needs_no_more_tokens(project, serve):
    server = serve(model(lambda asked: completion(asked, None, reasoning="assign y = a;")))
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY)
    assert "check the server's reasoning parser" in ran.out and "max-tokens" not in ran.out
