"""Upstream's scores, on the real data and real model output."""

import pytest
from harness import HUMAN_SAMPLES, RTL_REPO_ROWS, read_rows
from loopback import Response
from parity import PUBLISHED, agrees

from pytest_rtlbench import load_suite
from pytest_rtlbench.config.catalog import load_config

slow = pytest.mark.slow
BROKEN = ["Prob082_lfsr32", "Prob141_count_clock", "Prob156_review2015_fancytimer"]
V2_CODES = {
    ".": ("pass", None),
    "S": ("syntax_error", None),
    "e": ("compile_error", "needs a cast"),
    "0": ("compile_error", "zero-size constant"),
    "n": ("compile_error", "process with no sensitivities"),
    "w": ("compile_error", "wire assigned as a reg"),
    "m": ("compile_error", "unknown module"),
    "c": ("compile_error", "no clk"),
    "p": ("compile_error", "unbound name"),
    "C": ("compile_error", "other error"),
    "r": ("mismatch", "with an edge on reset"),
    "R": ("mismatch", None),
}


def run(project, model, suite, *options):
    ran = project.pytest(model, f"--rtlbench-suite={suite}", "--rtlbench-out=run", *options)
    assert project.summary()["complete"], ran.text
    return ran


def beside_upstream(project, path, suite, *options):
    run(project, f"replay:{path}", suite, "-n", "2", *options)
    theirs = sorted(read_rows(path), key=lambda row: row["task_id"])
    return list(zip(project.samples(), theirs, strict=True))


@pytest.mark.parametrize(
    ("name", "rows", "es", "em"),
    [
        ("gpt-4-turbo", 200, 71.87, 48.50),
        ("gpt-3.5-turbo", 1174, 61.38, 33.82),
        ("RTLCoder-Deepseek", 1174, 48.06, 16.18),
        ("starcoder2-15b", 1174, 48.02, 16.95),
        ("VeriGen", 1174, 43.94, 9.54),
        ("RTLCoder-Mistral", 1174, 37.94, 8.26),
    ],
)
def test_rtl_repo(project, shared, name, rows, es, em):
    summary = project.evaluate(f"replay:{shared}/samples/rtl-repo/{name}.jsonl", "rtl_repo")
    scores = summary["suites"]["rtl_repo"]
    assert scores["metrics"] == pytest.approx({"es": es, "em": em}, abs=0.01)
    assert summary["complete"] and scores["samples"] == rows


def test_the_parity_command_fetches_and_compares(shared, serve, tmp_path, capsys):
    mirror = serve(lambda _: Response((shared / "samples/rtl-repo/gpt-4-turbo.jsonl").read_bytes()))
    first, second, *_ = PUBLISHED
    assert agrees(mirror.url, first, tmp_path) and not agrees(mirror.url, second, tmp_path)
    assert "em 48.50, upstream 48.50" in capsys.readouterr().out


def test_predictions_gain_levels_from_their_data_set(with_data, shared):
    import numpy
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(shared / RTL_REPO_ROWS)
    labels = table["next_line"].take(numpy.random.default_rng(2003).permutation(112)).to_pylist()
    ran = with_data.replay([{"generated": x, "label": x} for x in labels], "-k", "ctx_64k")
    assert "27 passed" in ran.out


@slow
def test_a_slice_on_16_workers(with_data):
    ran = run(with_data, "reference", "rtl_repo", "-n", "16", "-k", "ctx_64k", "--junitxml=out.xml")
    assert (
        ran.status == 0 and len(with_data.junit().findall("testcase[@classname='rtl_repo']")) == 27
    )
    assert "subset: 27 of 112; not the official data set" in ran.out


@slow
def test_verilogeval_v1_and_what_the_deep_check_adds(with_data, shared):
    path = shared / HUMAN_SAMPLES
    pairs = beside_upstream(with_data, path, "verilogeval_human", "--rtlbench-deep")
    assert [ours for ours, theirs in pairs if ours["passed"] != theirs["upstream_passed"]] == []
    metrics = with_data.metrics("verilogeval_human")
    official = [metrics[f"pass@{k}"] for k in (1, 5, 10)]
    assert official == pytest.approx([26.60, 45.66, 51.64], abs=0.005)
    unexplained = [ours for ours, _ in pairs if "error" in ours["verdict"] and not ours["cause"]]
    assert len(unexplained) < 0.1 * (855 + 408)
    caught = [ours for ours, _ in pairs if ours["passed"] and not ours["deep_passed"]]
    assert [row["task_id"] for row in caught] == ["conditional"] * 7
    assert all("expected: min=" in row["deep_message"] for row in caught)


@slow
def test_verilogeval_v2(with_data, shared):
    path = shared / "samples/verilog-eval-v2/gemini-2.5-flash_spec_n5.jsonl"
    pairs = beside_upstream(with_data, path, "verilogeval_v2_spec")
    assert sum(ours["passed"] for ours, _ in pairs) == 545
    for ours, theirs in pairs:
        if theirs["upstream_code"] == "T":
            assert ours["verdict"] in ("timeout", "mismatch")
        elif ours["verdict"] != "no_code":
            assert (ours["verdict"], ours.get("kind")) == V2_CODES[theirs["upstream_code"]], ours


@slow
@pytest.mark.parametrize(
    ("name", "suite", "empty"),
    [("gpt-4o", "spec", 0), ("phi4_14b", "complete", 0), ("qwen3_8b", "complete", 125)],
)
def test_every_raw_reply_that_upstream_passes_passes(with_data, shared, name, suite, empty):
    path = shared / f"samples/verilog-eval-v2/{name}_{suite}_raw.jsonl"
    pairs = beside_upstream(with_data, path, f"verilogeval_v2_{suite}")
    passes = [ours for ours, theirs in pairs if theirs["upstream_code"] == "."]
    assert passes and [ours for ours in passes if not ours["passed"]] == []
    assert with_data.summary()["suites"][f"verilogeval_v2_{suite}"]["empty"] == empty


@slow
@pytest.mark.parametrize(
    ("suite", "passes", "unwinnable"),
    [
        ("verilogeval_human", 156, []),
        ("verilogeval_machine", 143, []),
        ("verilogeval_v2_spec", 152, sorted([*BROKEN, "Prob099_m2014_q6c"])),
        ("verilogeval_v2_complete", 153, BROKEN),
        ("rtllm", 46, ["asyn_fifo", "clkgenerator", "radix2_div", "ring_counter"]),
    ],
)
def test_references_pass_and_survive_the_deep_check(with_data, suite, passes, unwinnable):
    ran = run(with_data, "reference", suite, "-n", "2", "--rtlbench-deep")
    scores = with_data.summary()["suites"][suite]
    assert (scores["verdicts"]["pass"], scores["unwinnable"]) == (passes, unwinnable)
    assert scores["official"] and not scores["deep_catches"] and ", ".join(unwinnable) in ran.out
    assert list(scores["weak"]) == list(load_config(None, with_data.path).suites[suite].weak)
    if suite == "rtllm":
        assert scores["metrics"] == {"pass@1": 92, "syntax_pass@1": 96, "deep_pass@1": 92}


@slow
@pytest.mark.parametrize("version", ["12", "13"])
def test_with_errata_every_v2_reference_passes(with_data, version):
    suites = "verilogeval_v2_spec,verilogeval_v2_complete"
    options = ["-n", "2", "--rtlbench-errata", f"--rtlbench-iverilog={version}"]
    ran = run(with_data, "reference", suites, *options)
    assert ran.status == 0 and "312 passed" in ran.out and "repaired with errata v4" in ran.out
    assert ("Icarus 13.0, not upstream's 12" in ran.out) == (version == "13")


@pytest.mark.parametrize("timescale", ["", "`timescale 1ns / 1ps\n"])
def test_an_rtllm_testbench_that_waits_for_ever_is_ended_by_simulated_time(shared, timescale):
    rtllm = load_suite("rtllm", data=shared / "data")
    right = timescale + rtllm.reference("serial2parallel")
    assert rtllm.check("serial2parallel", right).passed
    result = rtllm.check("serial2parallel", right.replace("dout_valid <= 1'b1", "dout_valid <= 0"))
    assert result.message == "the testbench waits for something that never happens"


def test_a_wrong_rtllm_design_is_a_mismatch_though_its_testbench_never_finishes(
    with_data, usual_cache
):
    code = "module adder_8bit(input [7:0] a, b, input cin, output [7:0] sum, output cout);"
    rows = [{"task_id": "adder_8bit", "completion": f"{code} assign {{cout, sum}} = 0; endmodule"}]
    ran = with_data.replay(rows, "--rtlbench-suite=rtllm", "-k", "adder_8bit")
    assert "mismatch: the testbench did not pass it" in ran.out
