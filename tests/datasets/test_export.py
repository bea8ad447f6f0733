import pytest
from harness import BOTH, read_rows
from loopback import model


@pytest.mark.parametrize(("mode", "key"), [("completion", "prompt"), ("chat", "messages")])
def test_the_prompts_are_those_of_evaluation(project, serve, mode, key):
    server = serve(model())
    project.pytest("tuned", server.endpoint, BOTH, f"--rtlbench-mode={mode}")
    project.rtlbench("export", "starter", "starter_repo", f"--mode={mode}", "-o", "x.jsonl")
    exported = [row["prompt"] for row in read_rows(project / "x.jsonl")]
    assert sorted(exported, key=str) == sorted((body[key] for body in server.posted), key=str)


def test_with_replies_added_it_replays(project):
    project.rtlbench("export", "starter", "starter_repo", "-o", "x.jsonl")
    rows = [row | {"response": row["completion"]} for row in read_rows(project / "x.jsonl")]
    rows[0]["response"] = "I do not know."
    assert "1 failed, 24 passed" in project.replay(rows).out
    del rows[1]["response"]
    assert project.replay(rows).refused("samples.jsonl:2: this exported row has no 'response'")
    assert project.rtlbench("export", "starter", "-o", "x.jsonl").refused("already exists")
