import pytest
from harness import MAJORITY, ONLY_MAJORITY, RIGHT

pytestmark = pytest.mark.usefixtures("usual_cache")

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


@pytest.mark.parametrize(
    ("name", "workers"), [("plain", "0"), ("with_settings", "0"), ("chat", "1")]
)
def test_a_function_is_given_what_it_names(project, name, workers):
    project.write("my/agent.py", AGENT)
    ran = project.pytest(f"python:my.agent:{name}", *ONLY_MAJORITY, "-n", workers)
    assert ran.status == 0 and "pass@1 100.00" in ran.out, ran.text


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


def test_a_setting_that_a_function_does_not_take_is_blamed_on_nobody(project):
    summary = project.evaluate(lambda prompt: RIGHT, **MAJORITY, top_k=5, out="run")
    assert summary["suites"]["starter"]["setup"]["not_applied"]["top_k"] == 5
    assert "the server has no" not in (project / "run/report.html").read_text()
