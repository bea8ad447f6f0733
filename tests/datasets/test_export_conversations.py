"""Each row of `export --run` really happened, and passes when it is judged again."""

import sys
from importlib.util import find_spec

import pytest
from harness import ONLY_MAJORITY, RIGHT, WRONG, read_rows
from llama import BASE
from loopback import completion, model

from pytest_rtlbench import Reward, evaluate, load_suite

pytestmark = pytest.mark.usefixtures("usual_cache")

WHOLE = f"module TopModule (input a, b, c, output y);\n{RIGHT}"
BROKEN = WHOLE.replace("assign y =", "assign y = ~a ^")


def exported(project, suite, form="sft", run="run"):
    """Give the rows, once each has been judged again."""
    ran = project.rtlbench("export", f"--run={run}", f"--as={form}", f"--out={run}-{form}.jsonl")
    assert ran.status == 0, ran.text
    rows = read_rows(project / f"{run}-{form}.jsonl")
    task_ids = [row["task_id"] for row in rows]
    for key, wanted in {"completion": 1, "chosen": 1, "rejected": 0}.items():
        if key in rows[0]:
            rewards = Reward(suite)(completions=[row[key] for row in rows], task_id=task_ids)
            assert rewards == [wanted] * len(rows)
    return rows


def says(role, content):
    return {"role": role, "content": content}


def calls(name, **arguments):
    call = {"type": "function", "function": {"name": name, "arguments": arguments}, "id": "c1"}
    answer = says("tool", "ok") | {"tool_call_id": "c1"}
    return [says("assistant", "") | {"tool_calls": [call]}, answer]


MENDED = [
    *calls("write_file", path="m.sv", text=BROKEN),
    *calls("edit_file", path="m.sv", old=" ~a ^", new=""),
    *calls("simulate", files=["m.sv"]),
    says("assistant", "Done."),
]
SUBMITTED = [*calls("submit", files={"m.sv": WHOLE.replace("= ", "= 1 & ")}), MENDED[-1]]


def run_an_agent(project, starter, *episodes):
    results = iter(episodes)
    options = {"task_ids": ["majority3"], "samples": len(episodes), "out": project / "run"}
    evaluate(lambda messages: [*messages, *next(results)], starter, **options)


def test_a_later_turn_has_the_prompt_that_it_answered(project, serve, starter):
    replies = iter(["assign y = q;\nendmodule", RIGHT, WRONG])
    server = serve(model(lambda request: completion(request, next(replies))))
    options = {"mode": "chat", "turns": 2, "samples": 2, "concurrency": 1, "out": project / "run"}
    evaluate("tuned", starter, endpoint=server.api, task_ids=["majority3"], **options)
    (row,) = exported(project, starter)
    assert row["prompt"] == server.posted[1]["messages"] and len(row["prompt"]) == 4
    assert row["completion"] == [says("assistant", RIGHT)]
    # The wrong sample answered another prompt.
    assert project.rtlbench("export", "--run=run", "--as=preferences").refused("one that fails")


@pytest.mark.parametrize(
    ("kept", "rest", "ending"),
    [
        (RIGHT, "\n// A counter.\nmodule other (input x);\n", "length"),
        (f"[BEGIN]\n{WHOLE}[DONE]\n", "\nQuestion:\nWrite a counter.", None),
        (f"```verilog\n{WHOLE}```", "<|im_end|>\n<|im_start|>user\nThanks.", "length"),
        (f"So:\n```verilog\n{WHOLE}```\n", "It votes. It votes. It vo", "length"),
        (f"```verilog\n{WHOLE}```\n", "### Instruction: Write a mux.", "stop"),
        (f"```verilog\n{WHOLE}```\n", "It votes.\n" * 9, None),
        (f"<think>{WHOLE}</think>\n```verilog\n{WHOLE}```\nIt votes.", "", "stop"),
    ],
)
def test_text_that_ran_on_is_cut(project, starter, kept, rest, ending):
    # As a text and as a message, the same reply makes one row.
    responses = [says("assistant", kept + rest)], kept + rest
    rows = [{"task_id": "majority3", "response": r, "finish_reason": ending} for r in responses]
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=run")
    assert [row["completion"] for row in exported(project, starter)] == [[says("assistant", kept)]]


def test_an_agents_calls_are_kept(project, starter):
    wrong = [*calls("submit", code=BROKEN), MENDED[-1]]
    run_an_agent(project, starter, MENDED, wrong)
    (row,) = exported(project, starter)
    assert (row["prompt"], row["completion"]) == (starter.messages("majority3"), MENDED)
    (pair,) = exported(project, starter, "preferences")
    assert (pair["chosen"], pair["rejected"]) == (MENDED, wrong)


def test_a_sample_that_a_reward_would_not_pay_or_that_has_only_a_log_is_left_out(project):
    waits = WHOLE.replace("assign y =", "assign y = $time >= 0 &&")
    rows = [{"response": waits}, {"response": WHOLE, "transcript": "I tried twice."}]
    project.replay([{"task_id": "majority3"} | r for r in rows], *ONLY_MAJORITY, "--rtlbench-out=r")
    ran = project.rtlbench("export", "--run=r", "--as=sft")
    assert (
        ran.status == 2 and "1 sample left out, for which a reward says simulation_only" in ran.err
    )
    assert "1 sample left out, for which no stored conversation leads to the code" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "fewest"),
    [("spec", "gpt-4o_spec_raw", 100), ("complete", "phi4_14b_complete_raw", 48)],
)
def test_real_replies_pass_again(with_data, shared, name, file, fewest):
    name, saved = f"verilogeval_v2_{name}", shared / f"samples/verilog-eval-v2/{file}.jsonl"
    with_data.evaluate(f"replay:{saved}", [name], out=with_data / "run")
    assert len(exported(with_data, load_suite(name, data=shared / "data"))) >= fewest


SFT = f"""
from datasets import load_dataset
from importlib.resources import files
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer

tokenizer = AutoTokenizer.from_pretrained({BASE!r})
tokenizer.chat_template = (files("trl") / "chat_templates/qwen2_5.jinja").read_text()
rows = load_dataset("json", data_files="run-sft.jsonl", split="train")
config = SFTConfig("out", bf16=False, report_to="none", max_length=None)
trainer = SFTTrainer({BASE!r}, config, train_dataset=rows, processing_class=tokenizer)
for row in trainer.train_dataset:
    print(tokenizer.decode(row["input_ids"]))
"""


@pytest.mark.slow
def test_trls_sft_trainer_loads_the_rows(project, starter, require):
    require(find_spec("trl"), "trl, with the extra [local]")
    run_an_agent(
        project, starter, [says("assistant", WHOLE.replace("= ", "= 0 | "))], MENDED, SUBMITTED
    )
    assert len(exported(project, starter)) == 3
    del project.env["HF_HUB_OFFLINE"]
    project.env["HF_DATASETS_CACHE"] = str(project / "datasets")
    ran = project.run(sys.executable, "-c", SFT)
    edit = '{"name": "edit_file", "arguments": {"path": "m.sv", "old": " ~a ^", "new": ""}}'
    assert edit in ran.out and ran.out.count("Done.") == 2, ran.text
