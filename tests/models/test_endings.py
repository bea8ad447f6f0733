"""A function, a saved file and a server share one reading of how a reply ended."""

import pytest
from harness import ONLY_MAJORITY
from loopback import completion, model

pytestmark = pytest.mark.usefixtures("usual_cache")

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


@pytest.mark.parametrize("reason", ["max_tokens", {"type": "length"}], ids=["word", "object"])
def test_any_name_for_the_token_limit_is_truncated(project, ending_with, reason):
    assert ending_with(reason, CEILING).refused("gate FAILED", "1 of 1 replies were truncated")


def test_an_answer_that_came_only_as_reasoning_needs_no_more_tokens(project, serve):
    server = serve(model(lambda asked: completion(asked, None, reasoning="assign y = a;")))
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY)
    assert "check the server's reasoning parser" in ran.out and "max-tokens" not in ran.out


def test_other_layouts_keep_their_endings(project):
    failed = {"task_id": "majority3", "response": "", "error": "HTTP 500"}
    assert project.replay([failed], *ONLY_MAJORITY).refused("HTTP 500", "1 error")
    line = {"generated": "", "label": "end", "finish_reason": "error"}
    assert project.replay([line]).refused("finish_reason 'error'", "1 error")
    project.write("agent/majority3/response.json", '{"text": "a", "finish_reason": "error"}')
    assert project.pytest("replay:agent", *ONLY_MAJORITY).refused("finish_reason 'error'")
