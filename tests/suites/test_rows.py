"""Rows of training data, in the shapes that people have them."""

import json

import pyarrow.parquet
import pytest
from harness import read_rows

from pytest_rtlbench import load_suite

pytestmark = pytest.mark.usefixtures("usual_cache")

CODE = "module inverter (input a, output y);\n  assign y = !a;\nendmodule\n"
BENCH = """module tb; reg a; wire y; inverter dut (a, y);
  initial begin a = 0; #1 if (y !== 1) $fatal(1, "y is wrong"); $finish; end
endmodule"""
REPLY = (
    f"<think>module m; endmodule</think>```verilog\n{CODE}```\n```\n{BENCH}\n```\n```sh\nvvp a\n```"
)
TURNS = [{"role": "user", "content": "Invert."}, {"role": "assistant", "content": REPLY}]
SHAPES = {
    "a list": (
        {"Instruction": "Invert.", "Response": [CODE]},
        "{description: Instruction, code: Response}",
    ),
    "messages": ({"messages": [{"role": "system", "content": "Be brief."}, *TURNS]}, "{}"),
    "sharegpt": (
        {"conversations": [{"from": "human", "value": "Invert."}, {"from": "gpt", "value": CODE}]},
        "{}",
    ),
    "trl": (
        {"prompt": TURNS[:1], "completion": TURNS[1:]},
        "{description: prompt, code: completion}",
    ),
}


def declare(project, path, columns="{}"):
    entry = f"{{kind: folders, path: {path}, columns: {columns}}}"
    return project.write("benchmarks.yaml", f"suites: {{rows: {entry}}}")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_loads_from_parquet(project, shape):
    row, columns = SHAPES[shape]
    table = pyarrow.Table.from_pylist([row | {"task_id": 7}])
    pyarrow.parquet.write_table(table, project / "rows.parquet")
    suite = load_suite("rows", config=declare(project, "rows.parquet", columns))
    assert suite.reference(7).strip() == CODE.strip() and suite.check("0007", CODE).passed
    assert suite.messages("0007")[-1]["content"].startswith("Question:\nInvert.")


def test_a_testbench_in_each_row(project):
    rows = [{"description": "Invert.", "code": CODE, "tb": bench} for bench in (BENCH, None)]
    project.write("rows.jsonl", rows)
    suite = load_suite("rows", config=declare(project, "rows.jsonl", "{testbench: tb}"))
    assert "y is wrong" in suite.check("0000", CODE.replace("!a", "a")).message
    assert suite.strong_ids == ["0001"], "the testbench tries only one value"


def test_each_row_that_is_left_out_has_its_reason_and_its_shard_merges(project):
    never_set = "module m (input clk, output reg q); always @(posedge clk) q <= !q; endmodule"
    reasons = {
        "its reference does not compile: design.sv:2": {"code": CODE.replace("!a", "")},
        "the reference's outputs are x at every step": {"code": never_set},
        "'code' must be text": {"code": 5},
        "the row has no 'code'": {},
    }
    rows = [{"description": "Invert."} | each for each in [*reasons.values(), {"code": CODE}]]
    project.write("rows.jsonl", rows)
    declare(project, "rows.jsonl")
    for number in (1, 2):
        options = f"--rtlbench-shard={number}/2", f"--rtlbench-out=shard{number}"
        assert project.pytest("reference", "--rtlbench-suite=rows", *options).status == 0
    ran = project.rtlbench("merge", "shard1", "shard2", "--out=run")
    because = project.summary()["suites"]["rows"]["left_out_because"]
    assert all(map(str.__contains__, because.values(), reasons)) and len(because) == 4, because
    assert project.metrics("rows") == {"pass@1": 100}

    ran = project.rtlbench("export", "rows", "--out=train.jsonl")
    assert [row["task_id"] for row in read_rows(project / "train.jsonl")] == ["0004"]
    assert "test suite" not in ran.err and all(reason in ran.err for reason in reasons)


def test_a_column_that_no_row_has_is_refused(project):
    project.write("rows.jsonl", json.dumps({"description": "Invert.", "code": CODE}))
    for columns, reason in {"{code: output}": "has no 'output'", "{testbench: tb}": "'tb'"}.items():
        declare(project, "rows.jsonl", columns)
        assert project.pytest("reference", "--rtlbench-suite=rows").refused("rows.jsonl", reason)
