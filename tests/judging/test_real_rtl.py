"""Real repositories' RTL and testbenches, and real model output for RTLLM."""

import re
from collections import Counter

import pytest
from real_rtl import variants, write_config, write_problem, write_problems

from pytest_rtlbench import load_suite

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "module",
    [
        "axis_register",
        "axis_srl_fifo",
        "axis_fifo",
        "axis_cobs_encode",
        "simpleuart",
        "aes",
        "picorv32",
    ],
)
def test_a_wrong_variant_fails_or_its_problem_is_weak(shared, tmp_path, module):
    write_problems(shared, tmp_path, [module])
    suite = load_suite("real", config=write_config(tmp_path))
    # The UART's dividers have 32 bits, and never come to their tops.
    assert suite.strong_ids == ([] if module in ("picorv32", "simpleuart") else [module])
    for row in (row for row in variants(shared) if row["module"] == module != "picorv32"):
        result = suite.check(module, row["code"], extract=False)
        assert result.verdict == ("mismatch" if row["kind"] == "wrong" else "pass"), row["why"]


def test_the_testbench_of_aes_only_prints_the_names_inside(shared, tmp_path):
    folder = tmp_path / "problems/aes_core"
    write_problem(shared, folder, "aes_core", "aes/src/rtl/aes_core.v")
    (folder / "tb_aes_core.v").write_text((shared / "rtl/aes/src/tb/tb_aes_core.v").read_text())
    suite = load_suite("real", config=write_config(tmp_path))
    renamed = re.sub(r"\b(enc_block|keymem)\b", r"my_\1", suite.reference("aes_core"))
    assert suite.check("aes_core", renamed, extract=False).passed
    wrong = renamed.replace("= muxed_new_block", "= ~muxed_new_block")
    assert "NOT successful" in suite.check("aes_core", wrong, extract=False).message


def test_the_deep_check_catches_only_real_faults_in_rtllm(with_data, shared):
    samples = shared / "samples/rtllm/deepseek-v3_n5.jsonl"
    options = ["--rtlbench-suite=rtllm", "--rtlbench-deep", "--rtlbench-out=run", "-n", "2"]
    with_data.pytest(f"replay:{samples}", *options)
    rows = [row for row in with_data.samples() if row["passed"]]
    caught = Counter(row["task_id"] for row in rows if not row["deep_passed"])
    assert caught == {"edge_detect": 1, "fsm": 1, "multi_pipe_4bit": 3, "sub_64bit": 1}
    waves = [row["deep_message"] for row in rows if row["task_id"] == "square_wave"]
    assert waves and all("wave_out is x throughout" in message for message in waves)


def test_a_slow_input_stays_slow_after_a_reset(with_data):
    # One flag is cleared only in a quiet cycle, which a slow input always gives.
    code = """module edge_detect(input clk, rst_n, a, output reg rise, down);
      reg was;
      always @(posedge clk, negedge rst_n)
        if (!rst_n) {was, rise, down} <= 0;
        else {was, rise, down} <= {a, a != was && (a || rise), a != was && !a};
    endmodule"""
    rows = [{"task_id": "edge_detect", "response": code}]
    options = ["--rtlbench-suite=rtllm", "--rtlbench-deep", "--rtlbench-out=run"]
    with_data.replay(rows, *options, "-k", "edge_detect")
    assert with_data.metrics("rtllm")["deep_pass@1"] == 100
