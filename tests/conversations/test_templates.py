"""Conversations as the real chat templates write them, and real replies that are none."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import read_rows
from jinja2 import TemplateError

from pytest_rtlbench import load_suite
from pytest_rtlbench.conversations.messages import UnclearError
from pytest_rtlbench.conversations.reader import read_completion
from pytest_rtlbench.records import Reply
from pytest_rtlbench.replies.reasoning import ThoughtFormat
from pytest_rtlbench.suites.answers import answer_in_conversation, answer_in_reply

DESIGN = "module TopModule (input a, b, c, output y);\n  assign y = {};\nendmodule\n"
FIRST, OWN, OTHERS = (DESIGN.format(name) for name in ("first", "own", "others"))
CODE = {"type": "object", "properties": {"code": {"type": "string", "description": "It."}}}
TOOLS = [
    {"type": "function", "function": {"name": "submit", "description": "", "parameters": CODE}}
]


def says(role, text):
    return {"role": role, "content": f"```verilog\n{text}```" if "module" in text else text}


def submits(code, number):
    call = {"id": number, "type": "function"}
    call["function"] = {"name": "submit", "arguments": {"code": code}}
    answer = says("tool", OTHERS) | {"name": "submit", "tool_call_id": number}
    return [says("assistant", "") | {"tool_calls": [call]}, answer]


WORDS = [says("assistant", FIRST), says("user", "Again."), says("assistant", OWN)]
WORDS += [says("user", OTHERS), says("assistant", "Thank you.")]
CALLS = [*submits(FIRST, "a1b2c3d4e"), *submits(OWN, "f5g6h7i8j"), says("assistant", "Done.")]


def answer(suite, problem, text):
    return answer_in_conversation(suite, problem, read_completion(text, ThoughtFormat()))


def rendered(template, messages):
    """Give what follows the prompt. None if the template cannot write this conversation."""
    from transformers.utils.chat_template_utils import render_jinja_template

    def render(more, **options):
        tools = TOOLS if messages is CALLS else None
        options |= {"bos_token": "<s>", "eos_token": "</s>", "chat_template": template}
        return render_jinja_template([[says("user", "Vote!"), *more]], tools, **options)[0][0]

    try:
        whole, prompt = render(messages), render([], add_generation_prompt=True)
    except (TemplateError, TypeError):
        return None
    after, opening = (text.rpartition("Vote!")[2] for text in (whole, prompt))
    return after.removeprefix(opening) if "own" in after and "others" in after else None


@pytest.mark.slow
def test_each_template_of_trls_gives_the_models_design_or_none(starter, require):
    require(find_spec("trl"), "trl")
    folder = Path(find_spec("trl").origin).parent / "chat_templates"
    suite, read, unclear = starter._suite, [], []
    for path in sorted(folder.glob("*.jinja")):
        for messages in (WORDS, CALLS):
            if text := rendered(path.read_text(), messages):
                try:
                    code = answer(suite, suite.prepared("majority3"), text).code
                    assert code == OWN, (path.name, text)
                    read.append(path.stem)
                except UnclearError:
                    unclear.append(path.stem)
    print(len(read), "were read. Unclear:", unclear)
    assert len(read) > 100 and len(unclear) < len(read) / 10, unclear


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("verilogeval_v2_spec", "verilog-eval-v2/gpt-4o_spec_raw"),
        ("verilogeval_v2_complete", "verilog-eval-v2/phi4_14b_complete_raw"),
        ("verilogeval_v2_complete", "verilog-eval-v2/qwen3_8b_complete_raw"),
        ("starter", "lost"),
    ],
)
def test_a_real_reply_is_read_as_one_turn(shared, name, file):
    suite = load_suite(name, data=shared / "data")._suite
    for row in read_rows(shared / f"samples/{file}.jsonl"):
        problem, reply = suite.prepared(row["task_id"]), Reply(row["response"])
        wanted = suite.answer(problem, reply)
        assert answer(suite, problem, reply.text) == wanted, row
        assert answer_in_reply(suite, problem, reply) == wanted, row
