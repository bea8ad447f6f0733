"""What earns a reward: no laziness, no sketch in a thought, and nothing that a tool said."""

import json

import pytest
from cvdp_rows import LOGIC, design, row
from harness import RIGHT, WRONG

from pytest_rtlbench import Reward, RtlbenchError, check_against, load_suite
from pytest_rtlbench.verl import compute_score

NEAR_MISS = "assign y = a & b | c & a;\nendmodule\n"
LATE_BUG = "int n; always @(a, b, c) n++;\nassign y = n < 1000 && a + b + c > 2'd1;\nendmodule"
LAZY = [
    "",
    "assign y = 0;",
    "assign y = 'x;",
    "assign y = b;",
    "assign y = ~c;",
    "assign y = a & ~a;",
]
COUNTER = """module counter (input clk, input rst, input up, output reg [3:0] n, output full);
  always @(posedge clk) n <= rst ? 0 : n + up;
  assign full = n == 15;
endmodule
"""


def shaped(suite, task_id, replies, **options):
    reward = Reward(suite, shaped=True, **options)
    return reward(completions=replies, task_id=[task_id] * len(replies))


def test_a_shaped_reward_rises_step_by_step(starter):
    hangs = "always @(a) forever begin end\nendmodule"
    in_order = ["initial $finish;" + WRONG, "No.", "assign y = ;\nendmodule"]
    in_order += ["assign y = q;\nendmodule", hangs.replace("begin end", "#0;")]
    in_order += ["assign y = a & b;\nendmodule", NEAR_MISS, LATE_BUG, RIGHT]
    rewards = shaped(starter, "majority3", in_order, deep=True)
    assert rewards == sorted(set(rewards)) and (rewards[0], rewards[-1]) == (0, 1)
    assert Reward(starter, deep=True)(completions=[LATE_BUG], task_id=["majority3"]) == [0]


def test_a_lazy_design_earns_nothing(starter):
    replies = [f"{logic}\nendmodule" for logic in ["assign y = ;", *LAZY]]
    broken, *lazy = shaped(starter, "majority3", replies)
    assert max(lazy) == 0 < broken < 0.1


def test_a_copy_through_a_register_is_lazy_too(one_problem):
    suite = one_problem({"counter.sv": COUNTER})
    copy = COUNTER.replace("rst ? 0 : n + up", "{4{up}}").replace("n == 15", "0")
    half_right = COUNTER.replace("n == 15", "0")
    lazy, broken, honest = shaped(suite, "p", [copy, COUNTER.replace("<=", "<= +*"), half_right])
    assert lazy <= broken < 0.4 < honest


def test_what_the_prompt_gives_earns_nothing(one_problem):
    faulty = COUNTER.replace("n == 15", "n == 14")
    suite = one_problem({"counter.sv": COUNTER, "description.md": f"Repair it.\n```\n{faulty}```"})
    assert max(shaped(suite, "p", [faulty, faulty.replace("n == 14", "!(n != 14)")])) < 0.04
    # The same design is worth much where the model had to write it.
    suite = one_problem({"counter.sv": COUNTER})
    assert shaped(suite, "p", [faulty])[0] > 0.4


def test_the_module_around_a_gap_earns_nothing(one_problem):
    lines = COUNTER.splitlines(True)
    lines[2] = f"// rtlbench: the gap begins\n{lines[2]}// rtlbench: the gap ends\n"
    suite = one_problem({"counter.sv": "".join(lines)})
    zero, one, right = shaped(suite, "p", [f"assign full = {v};" for v in ("0", "1", "&n")])
    assert max(zero, one) < 0.04 and right == 1


def test_an_output_that_any_design_could_get_right_must_not_be_wrong(one_problem):
    reference = "module m (input [3:0] a, output y, z); assign y = ^a, z = a[0]; endmodule"
    (reward,) = shaped(one_problem({"m.sv": reference}), "p", [reference.replace(", z = a[0]", "")])
    assert reward == pytest.approx(0.45)


def test_laziness_is_told_with_no_reference(project):
    project.write("rows.jsonl", [row()])
    config = project.write("benchmarks.yaml", "suites: {own: {kind: cvdp, path: rows.jsonl}}")
    replies = [design(LOGIC.replace("a + a", value)) for value in ("0", "a * 3")]
    assert shaped(load_suite("own", config=config), "doubler", replies) == [0, 0.1]


def test_the_timeout_is_honoured(starter):
    slow = "integer n; always @(a, b, c) repeat (300000) n = n + 1;\n" + RIGHT
    assert shaped(starter, "majority3", [slow], timeout=1) == [0.08]


def test_the_assistants_last_design_counts(starter):
    right, wrong = (starter.reference("majority3"), f"```\n{WRONG}```")
    bench = "module tb; initial $finish; endmodule"

    def calls(**arguments):
        call = {"type": "function", "function": {"name": "run", "arguments": json.dumps(arguments)}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    def says(content, role="assistant"):
        return {"role": role, "content": content}

    thinks = {"type": "thinking", "thinking": right, "text": right}
    written_call = f"<tool_call>\n{json.dumps({'arguments': {'design': right}})}\n</tool_call>"
    tools_turn = "\nuser\n<tool_response>\n{}\n</tool_response>\nassistant\n"
    conversations = {
        1: [
            f"{wrong}{written_call}{tools_turn.format(wrong)}Done.",
            f"<think>Hm.</think>{right}{tools_turn.format('ok')}<think>Good.</think>Done.",
            [says([{"type": "tool_use", "input": {"code": right}}])],
            [None, right],
            [says(right) | {"tool_calls": [None, "x", {"function": "x"}]}],
            [says(right), says("ok", "tool"), says("Done.")],
            [says(wrong), calls(design=right, testbench=bench), says(wrong, "tool"), says("Done.")],
            [says([{"type": "text", "text": right[:30]}, {"type": "text", "text": right[30:]}])],
        ],
        0: [
            f"Let me look.{tools_turn.format(right)}Done.",
            f"<think>I could call {written_call}</think>I give up.",
            f"analysiswe try\n{right}\nassistantfinalI give up.",
            [says("Let me look."), says(right, "tool")],
            [says(right), says(wrong)],
            [],
            None,
            [says([thinks])],
            [calls(path="a.sv")],
        ],
    }
    for wanted, completions in conversations.items():
        rewards = Reward(starter)(completions=completions, task_id=["majority3"] * len(completions))
        assert rewards == [wanted] * len(completions)


def test_a_thought_that_the_prompt_opened_must_close(starter):
    replies, task_ids = (
        [RIGHT, f"{WRONG}</think>\n{RIGHT}", f"{RIGHT}</think>Done"],
        ["majority3"] * 3,
    )
    assert Reward(starter, reasoning=True)(completions=replies, task_id=task_ids) == [0, 1, 0]
    assert Reward(starter)(["Q<think>\n"] * 3, replies, task_id=task_ids) == [0, 1, 0]


def test_a_broken_row_or_one_of_another_task_gets_none(project):
    rows = [{"description": "Count.", "code": code} for code in (COUNTER, COUNTER[:-12])]
    project.write("rows.jsonl", rows)
    config = project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    reward = Reward(load_suite("own", config=config))
    with pytest.warns(UserWarning, match="own 0001 gets no reward"):
        rewards = reward(completions=[COUNTER] * 5, task_id=[0, 1, None, "", float("nan")])
    assert rewards == [1, None, None, None, None]


def test_a_row_is_judged_by_its_own_suite(project):
    other = COUNTER.replace("n + up", "n - up")
    project.write("up.jsonl", [{"description": "Count.", "code": COUNTER}])
    project.write("down.jsonl", [{"description": "Count.", "code": other}])
    entries = (f"{name}: {{kind: folders, path: {name}.jsonl}}" for name in ("up", "down"))
    config = project.write("benchmarks.yaml", f"suites: {{{', '.join(entries)}}}")
    reward = Reward(load_suite("up", config=config))
    rows = [(COUNTER, None, 0), (COUNTER, "down", 0), (other, "down", 0), (other, "gsm8k", None)]
    rows.append((RIGHT, "starter", "majority3"))
    completions, suites, task_ids = zip(*rows, strict=True)
    assert reward(completions=completions, suite=suites, task_id=task_ids) == [1, 0, 1, None, 1]
    with pytest.raises(RtlbenchError, match="`suite` column cannot be used: unknown suite 'upp'"):
        reward(completions=[COUNTER], suite=["upp"], task_id=[0])


def test_check_against_a_reference_in_hand():
    assert check_against(COUNTER, f"```verilog\n{COUNTER.replace('n == 15', '&n')}```").passed
    assert "full" in check_against(COUNTER, COUNTER.replace("15", "14"), deep=True).message
    with pytest.raises(RtlbenchError, match="reference"):
        check_against("no code", COUNTER)


def test_verls_signature():
    def score(reply, truth, **options):
        return compute_score(
            data_source="x", solution_str=reply, ground_truth=truth, extra_info={}, **options
        )

    assert score(COUNTER, COUNTER) == {"score": 1, "acc": 1, "verdict": "pass"}
    near = score(NEAR_MISS, "starter/majority3", shaped=True)
    assert 0.1 < near["score"] < 0.8 and (near["acc"], near["verdict"]) == (0, "mismatch")
    with pytest.warns(UserWarning, match="gets no reward"):
        assert score(COUNTER, COUNTER[:-12]) == {"score": 0, "acc": 0, "verdict": "error"}
