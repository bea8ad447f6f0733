"""Settings, files and caches that are missing, stale or partial, on their way to a gate."""

import json
import shutil
import sys
from functools import partial

import pytest
from harness import (
    ALLOW,
    EXAMPLE,
    ONLY_MAJORITY,
    ONLY_STARTER,
    RIGHT,
    SAVED,
    WRONG,
    read_rows,
)
from loopback import completion, model

from pytest_rtlbench import RtlbenchError

pytestmark = pytest.mark.usefixtures("usual_cache")

OUT = "--rtlbench-out=run"


@pytest.fixture
def saved_run(project, example_run):
    shutil.copytree(example_run, project / "base")
    return project / "base"


def test_a_suite_from_one_repository_can_fail(project):
    import pyarrow.parquet

    lines = [f"wire w{number};" for number in range(24)]
    place = {"repo_name": "ours", "context": [], "cropped_code": "", "level": "2k"}
    rows = [place | {"file_path": f"{n // 2}.v", "next_line": x} for n, x in enumerate(lines)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), project / "ours.parquet")
    project.write("benchmarks.yaml", "suites: {ours: {kind: rtl_repo, path: ours.parquet}}")
    project.evaluate("reference", "ours", out="base")
    worse = [{"task_id": n, "completion": "end" if n > 3 else lines[n]} for n in range(24)]
    ran = project.replay(worse, "--rtlbench-suite=ours", "--rtlbench-baseline=base")
    assert ran.refused("gate FAILED: ours em = 16.67", "intervals are grouped by file")
    # Student's t on the 12 files gives these. One repository would give no interval at all.
    assert "EM 16.67 [0.0, 41.4]" in ran.out and "-83.33 [-100.00, -58.60]" in ran.out, ran.text


def test_floors_add_up_and_only_the_same_one_is_replaced(project):
    project.write("pytest.ini", "[pytest]\nrtlbench_min =\n starter:pass@1=90\n starter_repo:em=90")
    ran = project.pytest(
        SAVED, "--rtlbench-min=starter:pass@1=40", "--rtlbench-min=starter_repo:es=1"
    )
    assert ran.refused("gate FAILED: starter_repo em", "gate PASSED: starter pass@1")
    assert ran.out.count("\ngate ") == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rtlbench_min =", "rtlbench_min is empty"),
        ("rtlbench_baseline =", "rtlbench_baseline is empty"),
        ("rtlbench_basline = old", "Did you mean 'rtlbench_baseline'"),
    ],
)
def test_an_ini_key_that_would_switch_a_gate_off(project, line, words):
    project.write("pytest.ini", f"[pytest]\n{line}\n")
    assert project.pytest(SAVED).refused(words)


def test_a_replay_file_must_have_the_baselines_suites(project, saved_run):
    lines = [row for row in read_rows(EXAMPLE) if row["suite"] == "starter_repo"]
    assert project.replay(lines, "--rtlbench-baseline=base").refused(
        "baseline has starter, which is missing"
    )
    project.evaluate("replay:samples.jsonl", out="run")
    assert project.rtlbench("compare", "base", "run").refused(
        "baseline has starter, which is missing"
    )
    named = project.replay(
        lines, "--rtlbench-baseline=base", "--rtlbench-suite=starter_repo", ALLOW
    )
    assert named.status == 0


def test_a_short_file_is_gated_only_as_a_partial_run(project):
    rows, floor = [{"generated": "end", "label": "end"}], "--rtlbench-min=rtl_repo:em=90"
    assert project.replay(rows, floor).refused("1 row cannot be matched to all of rtl_repo")
    ran = project.replay(rows, floor, "--rtlbench-partial")
    assert ran.status == 0 and "floor of 90 (a partial run)" in ran.out
    ran = project.replay(
        [{"task_id": "majority3", "completion": RIGHT}], ONLY_STARTER, "--rtlbench-partial"
    )
    assert ran.status == 0 and "partial: only what the file holds; subset: 1 of 13" in ran.out


def test_a_finished_run_is_not_resumed_for_a_model_that_may_have_changed(project):
    project.write("agent.py", f"def ask(prompt): return {RIGHT!r}")
    arguments = ["python:agent:ask", *ONLY_MAJORITY, OUT, "--rtlbench-resume"]
    assert project.pytest(*arguments).status == 0
    project.write("agent.py", f"def ask(prompt): return {WRONG!r}")
    assert project.pytest(*arguments).refused("that run is finished")
    assert project.summary()["complete"] and project.samples()[0]["passed"]


@pytest.mark.slow
def test_no_verdict_is_saved_where_it_could_go_stale(project, one_problem, tmp_path):
    project.use_cache(tmp_path / "empty")
    # A cocotb test can import anything. This one always fails, so it is run only once.
    test = "import cocotb\n@cocotb.test()\nasync def never(dut): assert False"
    one_problem({"m.sv": "module m(input a, output y); assign y = a; endmodule", "test_m.py": test})
    project.write(
        "benchmarks.yaml", "suites: {own: {kind: folders, path: problems, unwinnable: [p]}}"
    )
    by_cocotb = project.pytest("reference", "--rtlbench-suite=own")
    assert "verdicts: mismatch 1" in by_cocotb.out and project.saved_verdicts() == 0, by_cocotb.text

    cold = project.pytest("reference", *ONLY_MAJORITY, "--rtlbench-cold")
    assert cold.status == 0 and project.saved_verdicts() == 0, cold.text
    # The count can rise: the same run saves its verdicts where it may.
    warm = project.pytest("reference", *ONLY_MAJORITY)
    assert warm.status == 0 and project.saved_verdicts() > 0, warm.text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows[:-1], "has 11 samples of starter_repo, where summary.json says 12"),
        (lambda rows: [rows[0], *rows[:1], *rows[2:]], "missing, doubled or out of order"),
        (lambda rows: [row | {"passed": True} for row in rows], "pass@1 = 100.00, where"),
    ],
    ids=["cut", "doubled", "edited"],
)
def test_every_reader_refuses_a_damaged_run_folder(project, saved_run, change, words):
    project.write("base/samples.jsonl", change(project.samples("base")))
    with pytest.raises(RtlbenchError, match=words):
        project.evaluate("replay:base", partial=True)
    assert project.rtlbench("report", "base").refused(words)


def test_shards_with_different_gates_are_not_merged(project, saved_run):
    project.evaluate(SAVED, shard="1/2", out="1")
    project.evaluate(SAVED, shard="2/2", out="2", baseline="base")
    assert project.rtlbench("merge", "1", "2", "-o", "run").refused("different gates: baseline")


def test_a_report_against_a_baseline_keeps_a_failed_floor(project, saved_run):
    project.evaluate(SAVED, out="run", min="starter:pass@1=90")
    ran = project.rtlbench("report", "run", "--baseline=base")
    page = (project / "run/report.html").read_text()
    # The run's own report had the floor too, but no baseline.
    assert "starter pass@1 = 42.31 against the baseline" in page, ran.text
    assert "<b>FAILED</b> starter pass@1 = 42.31 is below" in page


def test_an_export_with_a_misspelt_reply_column_passes_no_gate(project):
    project.rtlbench("export", "starter_repo", "-o", "x.jsonl")
    rows = [row | {"responce": "no"} for row in read_rows(project / "x.jsonl")]
    floor = "--rtlbench-min=starter_repo:em=1"
    words = "THESE ARE THE REFERENCES", "gate FAILED: these are the references"
    assert project.replay(rows, floor, OUT).refused(*words)
    assert project.pytest("replay:run", floor).refused(*words)


def test_ceilings(project):
    ceilings = ["starter:no_code=3", "starter:syntax_error=8", "starter_repo:truncated=0"]
    ran = project.pytest(SAVED, *(f"--rtlbench-max={ceiling}" for ceiling in ceilings))
    assert ran.refused(
        "gate FAILED: starter no_code = 3.85 is above the ceiling of 3",
        "gate PASSED: starter syntax_error = 7.69 is within",
        "gate INCONCLUSIVE: starter_repo truncated is not known",
    )
    with pytest.raises(RtlbenchError, match="unknown metric"):
        project.evaluate(SAVED, max="starter:pass@1=5")


def test_a_summary_says_what_made_it_and_a_comparison_notes_another_extractor(project, saved_run):
    summary = project.summary("base")
    assert summary["version"] and summary["started"].startswith("20") and "prompt_tokens" in summary
    shutil.copytree(saved_run, project / "old")
    project.write("old/summary.json", json.dumps(summary | {"extractor": 1}))
    assert "found by extractor version 1" in project.rtlbench("compare", "old", "base").out


def test_a_full_disk_ends_with_its_message_alone(project):
    project.write("agent.py", "def ask(prompt): return 'end\\n' * 2000")
    limited = "import resource, pytest; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2)"
    options = ["--rtlbench-model=python:agent:ask", "--rtlbench-suite=starter_repo", OUT]
    ran = project.run(sys.executable, "-B", "-c", f"{limited}; exit(pytest.main())", *options)
    assert ran.refused("cannot write", "File too large") and not project.summary()["complete"]


@pytest.mark.parametrize(
    ("reply", "ending", "words"),
    [
        (RIGHT, "stop", "supports no gate: add problems"),
        ("assign y =", "length", "100% of the baseline's replies were truncated"),
        ("nothing", "stop", "the baseline has nothing to lose"),
    ],
)
def test_a_baseline_that_could_never_pass_is_refused_first(project, serve, reply, ending, words):
    server = serve(model(lambda request: completion(request, reply, ending)))
    evaluate = partial(project.evaluate, "tuned", "starter", endpoint=server.api)
    evaluate(out="base")
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER, "--rtlbench-baseline=base", OUT)
    assert ran.refused("could never pass the gate on starter pass@1", words, ALLOW)
    assert len(server.posted) == 13 and not (project / "run").exists()
    assert project.rtlbench("compare", "base", "base").refused("gate INCONCLUSIVE", words)
    (gate,) = evaluate(baseline="base", allow_inconclusive=True)["gates"]
    assert (gate["status"], gate["passed"]) == ("inconclusive", True)


def test_the_detect_that_a_refusal_names_is_accepted(project, serve):
    project.evaluate("reference", "starter", out="base")
    options = ["tuned", serve(model()).endpoint, ONLY_STARTER, "--rtlbench-baseline=base"]
    assert project.pytest(*options).refused("this suite supports --rtlbench-detect=19.")
    assert project.pytest(*options, "--rtlbench-detect=19").refused(
        "gate FAILED: starter pass@1 = 7.69 against the baseline's 100.00"
    )


def test_empty_modules_on_weak_problems_meet_no_floor(with_data):
    from pytest_rtlbench import load_suite
    from pytest_rtlbench.verilog.modules import emptied

    suite = load_suite("rtllm", data=with_data.env["RTLBENCH_DATA"])
    names = ["comparator_3bit", "comparator_4bit", "adder_8bit"]
    rows = [{"task_id": name, "completion": emptied(suite.reference(name), name)} for name in names]
    options = ["--rtlbench-suite=rtllm", "--rtlbench-partial", "--rtlbench-min=rtllm:pass@1=50"]
    assert with_data.replay(rows, *options).refused(
        "pass@1 66.67 [",
        "gate FAILED: rtllm pass@1 = 0.00 is below the floor of 50",
        "on 1 of 3 problems (without 2 weak)",
    )
    assert with_data.replay(rows[:2], *options).refused("INCONCLUSIVE", "No problem is left")


def test_problems_seen_in_training_do_not_make_up_for_lost_ones(project, starter):
    seen = starter.task_ids[:6]
    project.write("train.jsonl", [{"text": starter.prompt(t) + starter.reference(t)} for t in seen])

    def passing(are_seen):
        return [
            {"task_id": t, "completion": starter.reference(t) if (t in seen) == are_seen else "no"}
            for t in starter.task_ids
        ]

    project.write("before.jsonl", passing(False))
    project.evaluate("replay:before.jsonl", "starter", out="base")
    options = ["--rtlbench-baseline=base", "--rtlbench-train-data=train.jsonl"]
    assert project.replay(passing(True), ONLY_STARTER, *options).refused(
        "pass@1 46.15 [",
        "gate FAILED: starter pass@1 = 0.00 against the baseline's 100.00 on 7 of 13 problems "
        "(without 6 seen in training)",
    )
