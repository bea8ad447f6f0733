import pytest
from harness import ONLY_MAJORITY, RIGHT

from pytest_rtlbench import evaluate

AGENT = f"""
RIGHT = {RIGHT!r}
def plain(prompt):
    return RIGHT * prompt.rstrip().endswith(");")
def with_settings(prompt, *, task_id, temperature, seed):
    return RIGHT * (task_id == "majority3" and temperature == 0.8 and seed > 0)
async def chat(messages):
    return RIGHT * ([message["role"] for message in messages] == ["system", "user"])
def broken(prompt):
    return 1 / 0
def silent(prompt):
    pass
"""


@pytest.mark.parametrize("name", ["plain", "with_settings", "chat"])
def test_a_function_is_given_what_it_names(project, name):
    project.write("my/agent.py", AGENT)
    assert project.pytest(f"python:my.agent:{name}", *ONLY_MAJORITY, "-n", "1").status == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("broken", ["1 error", "ZeroDivisionError", "agent.py:10"]),
        ("silent", ["1 error", "must return text"]),
        ("absent", ["has no attribute 'absent'"]),
    ],
)
def test_a_functions_fault_is_an_error(project, name, words):
    project.write("agent.py", AGENT)
    assert project.pytest(f"python:agent:{name}", *ONLY_MAJORITY).refused(*words)


def test_a_setting_that_a_function_does_not_take_is_blamed_on_nobody(tmp_path):
    evaluate(lambda prompt: RIGHT, "starter", task_ids=["majority3"], top_k=5, out=tmp_path / "run")
    assert "the server has no" not in (tmp_path / "run/report.html").read_text()
