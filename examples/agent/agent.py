"""An agent that compiles its design, tries it on a testbench of its own, and repairs it.

usage: python agent.py ENDPOINT MODEL [TASK_ID...]

ENDPOINT is that of an OpenAI-compatible server, such as http://localhost:8000/v1.
"""

import sys

import requests

from pytest_rtlbench import evaluate, load_suite

ROUNDS = 3
WRITE_A_TEST = "Now write only a short testbench for it, which calls $error on a wrong output."
suite = load_suite("starter")
endpoint, model, *task_ids = sys.argv[1:]


def say(messages, text=None):
    messages += [{"role": "user", "content": text}] if text else []
    body = {"model": model, "messages": messages, "max_tokens": 1024}
    answer = requests.post(f"{endpoint}/chat/completions", json=body, timeout=600)
    answer.raise_for_status()
    messages.append(
        {"role": "assistant", "content": answer.json()["choices"][0]["message"]["content"]}
    )
    return messages[-1]["content"]


def agent(messages, task_id):
    design, testbench = say(messages), None
    for _ in range(ROUNDS):
        # Neither of these tools shows anything of the hidden test.
        result = suite.compile(task_id, design)
        if result.passed:
            testbench = testbench or say(messages, WRITE_A_TEST)
            result = suite.simulate(task_id, design, testbench)
        if result.passed:
            break
        design = say(messages, f"{result.message}\n\nReply with the whole repaired design.")
    return {"text": design, "transcript": messages}


summary = evaluate(agent, suite, task_ids=task_ids or None, out="agent-run")
print(summary["suites"]["starter"]["metrics"], "The transcripts are in agent-run/report.html.")
