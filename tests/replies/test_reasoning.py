"""The answer is what the model finally said."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import ONLY_MAJORITY, RIGHT, WRONG, majority_as_v1
from loopback import completion, model

from pytest_rtlbench.models.chat_template import thought_format

HEADER = majority_as_v1()["prompt"]
FORMS = [
    "<|channel>thought\n{}<channel|>{}<turn|>",
    "thought\n{}\n{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "analysisA sketch:\n{}Now answer.assistantfinal{}",
    " to=self<|message|>{}<|eom|><|start|>assistant to=user<|message|>{}<|eot|>",
    "<|content_thinking|>{}<|end_message|><|message_model|><|content_text|>{}<|end_message|>",
    "\u25c1think\u25b7{}\u25c1/think\u25b7{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "{}[BEGIN FINAL RESPONSE]{}[END FINAL RESPONSE]",
]
TEMPLATE = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% if m.reasoning_content %}<<ponder>>{{ m.reasoning_content }}<<done>>{% endif %}"
    "{{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% if ponders %}<<ponder>>{% endif %}{% endif %}"
)


def fenced(body):
    return f"```verilog\n{HEADER}{body}```\n"


@pytest.mark.parametrize("form", FORMS)
def test_a_sketch_in_the_thought_is_not_the_answer(starter, form):
    assert starter.check("majority3", form.format(fenced(WRONG), fenced(RIGHT))).passed
    assert (
        starter.check("majority3", form.format(fenced(RIGHT), fenced(WRONG))).verdict == "mismatch"
    )


def test_a_stripped_thought_that_was_cut_off_has_no_answer(starter):
    assert starter.check("majority3", f"analysisWe need:\n{fenced(RIGHT)}").verdict == "no_code"


def test_prose_does_not_stand_in_for_a_module_with_the_wrong_name(starter):
    module = (HEADER + RIGHT).replace("TopModule", "majority")
    reply = f"It is simple;\nassign y = the majority of them;\n```\n{module}```\nUse it as\nm u(a);"
    assert starter.check("majority3", reply).completion.strip() == module.strip()


def test_markers_come_from_the_chat_template(project, usual_cache, serve):
    project.write("tuned/chat_template.jinja", TEMPLATE)
    replies = iter([f"{fenced(WRONG)}<<done>>{fenced(RIGHT)}", fenced(RIGHT)])

    def reply(request):
        text = next(replies)
        return completion(request, text, "stop" if "<<done>>" in text else "length")

    options = [serve(model(reply)).endpoint, "--rtlbench-samples=2", "--rtlbench-concurrency=1"]
    options.append(f"--rtlbench-extra-body={json.dumps({'chat_template_kwargs': {'ponders': 1}})}")
    ran = project.pytest("tuned", *options, *ONLY_MAJORITY, "--rtlbench-out=run")
    assert [row["verdict"] for row in project.samples()] == ["pass", "no_code"], ran.text
    assert "1 of 2 replies were truncated" in ran.out
    project.pytest("replay:run", *ONLY_MAJORITY, "--rtlbench-reasoning", "--rtlbench-out=again")
    assert project.samples("again") == [
        {key: value for key, value in row.items() if key != "seed"} for row in project.samples()
    ]
    assert thought_format(TEMPLATE, {}) == (False, "<<ponder>>", "<<done>>")


def test_the_option_for_saved_replies(project, usual_cache):
    rows = [{"task_id": "majority3", "response": text} for text in (RIGHT, f"Hm.</think>{RIGHT}")]
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-reasoning", "--rtlbench-out=run")
    outcomes = [(row["verdict"], row.get("truncated")) for row in project.samples()]
    assert outcomes == [("no_code", True), ("pass", None)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "is_opened", "end"),
    [
        ("qwen3", False, "</think>"),
        ("qwen3_5_think", True, "</think>"),
        ("qwen3_5_nothink", False, "</think>"),
        ("deepseek_r1_distill", True, ""),
        ("gptoss", False, "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("gemma4_v5", False, "<channel|>"),
        ("smollm2", False, ""),
    ],
)
def test_real_templates(require, name, is_opened, end):
    package = Path(require(find_spec("trl"), "trl").origin).parent
    found = thought_format((package / f"chat_templates/{name}.jinja").read_text(), {})
    assert (found.is_opened, found.end) == (is_opened, end)
