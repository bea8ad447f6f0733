import json
import re
from statistics import stdev

import pytest
from harness import (
    ALLOW,
    MAJORITY,
    ONLY_MAJORITY,
    ONLY_STARTER,
    RIGHT,
    SAVED,
    WRONG,
    completions,
)

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.scoring.stats import estimate

pytestmark = pytest.mark.usefixtures("usual_cache")


@pytest.mark.parametrize(("floor", "failures", "workers"), [(42, 0, "0"), (43, 1, "1")])
def test_a_floor_is_a_test_case_and_misses_are_xfails(project, floor, failures, workers):
    project.write("benchmarks.yaml", "gates:\n  - starter_repo:ctx_2k:es=90\n")
    option = f"--rtlbench-min=starter:pass@1={floor}"
    ran = project.pytest(SAVED, option, "--junitxml=out.xml", "-n", workers)
    assert ran.status == failures and "6 xfailed" in ran.out
    assert f"starter pass@1 = 42.31 {'is below' if failures else 'meets'} the floor" in ran.out
    assert "gate PASSED: starter_repo ctx_2k es = 90.67 meets the floor of 90" in ran.out
    junit = project.junit()
    assert (junit.get("tests"), junit.get("failures")) == ("30", str(failures))
    gate = junit.find(f"testcase[@name='test_gate[starter:pass@1={floor}]']")
    assert len(gate.findall("failure")) == failures


@pytest.mark.parametrize(
    ("floor", "words"),
    [
        ("starter:em=10", "unknown metric 'em'"),
        ("starter:deep_pass@1=10", "add --rtlbench-deep"),
        ("starter:pass@1=0.3", "may mean 30%"),
        ("starter:pass@1=101", "above 100"),
        ("starter_repo:ctx_64k:em=1", "has no ctx_64k"),
        ("rtl_repo:em=1", "none of its items"),
        ("pass@1>30", "expected SUITE:METRIC=PERCENT"),
    ],
)
def test_a_bad_floor(project, floor, words):
    with pytest.raises(RtlbenchError, match=words):
        project.evaluate(SAVED, min=floor)


# The first is refused as pytest starts, and the second once the items are collected.
@pytest.mark.parametrize(
    ("floor", "words"), [("pass@1>30", "expected SUITE:"), ("starter:em=10", "unknown metric")]
)
def test_a_bad_floor_is_a_usage_error(project, floor, words):
    ran = project.pytest(SAVED, f"--rtlbench-min={floor}")
    assert ran.refused(words) and ran.status == 4


def test_a_floor_on_nothing_fails(project):
    ran = project.pytest(SAVED, "-k", "majority3", "--rtlbench-min=starter_repo:em=0")
    assert ran.refused("gate FAILED: starter_repo em: the run scored none of its items")


@pytest.fixture
def save_run(project, starter):
    """A run of 4 samples a problem, in which those of the first `broken` problems all fail."""

    def save(folder, broken, *options):
        bad = [{"response": "", "finish_reason": "length"}, {"completion": "oops"}] * 2
        rows = [
            {"task_id": key} | (row if number < broken else {"completion": starter.reference(key)})
            for number, key in enumerate(starter.task_ids)
            for row in bad
        ]
        return project.replay(rows, ONLY_STARTER, f"--rtlbench-out={folder}", *options)

    return save


def test_a_real_drop_fails_and_is_explained(project, save_run):
    save_run("base", 0)
    ran = save_run("worse", 8, "--rtlbench-baseline=base")
    assert ran.status == 1 and "gate FAILED: starter pass@1 = 38.46 against the baseline" in ran.out
    assert "lost 8: absolute_difference" in ran.out
    assert "truncated +30.77, syntax_error +30.77" in ran.out
    (change,) = project.summary("worse")["comparison"]["starter"]["differences"]
    # The paired t test gives this interval.
    assert change["interval"] == pytest.approx([-92.1380, -30.9389], abs=1e-4)

    assert project.rtlbench("compare", "base", "worse").status == 1
    assert project.rtlbench("compare", "base", "worse", "--max-drop=95").status == 0
    better = project.rtlbench("compare", "worse", "base")
    assert better.status == 0 and "gained 8" in better.out


def test_equal_scores_on_few_problems_are_not_certainty(project, starter):
    rows = completions("majority3", RIGHT, WRONG)
    rows += completions("parity8", starter.reference("parity8"), WRONG)
    project.write("samples.jsonl", rows)
    summary = project.evaluate("replay:samples.jsonl", "starter", task_ids=["majority3", "parity8"])
    unseen = 1 - 0.025**0.5
    interval = summary["suites"]["starter"]["intervals"]["pass@1"]
    assert interval == pytest.approx([50 - 50 * unseen, 50 + 50 * unseen])


def test_an_undecided_gate_is_red_everywhere_unless_it_is_allowed(project, save_run):
    save_run("base", 0)
    ran = save_run("new", 1, "--rtlbench-baseline=base", "--junitxml=out.xml")
    assert ran.status == 1 and "With 13 problems, this suite supports --rtlbench-detect=" in ran.out
    assert "gate INCONCLUSIVE: starter pass@1 = 92.31" in ran.out and "PASSED" not in ran.out
    (gate,) = project.summary("new")["gates"]
    assert (gate["status"], gate["passed"]) == ("inconclusive", False)
    assert "**INCONCLUSIVE**" in (project / "new/summary.md").read_text()
    assert "<b>INCONCLUSIVE</b>" in (project / "new/report.html").read_text()
    case = "testcase[@classname='rtlbench_gates']"
    assert project.junit().find(f"{case}/failure").text.startswith("INCONCLUSIVE: ")
    assert project.rtlbench("compare", "base", "new").status == 1
    assert project.rtlbench("compare", "base", "new", "--allow-inconclusive").status == 0

    ran = save_run("allowed", 1, "--rtlbench-baseline=base", "--junitxml=out.xml", ALLOW)
    assert ran.status == 0 and "gate INCONCLUSIVE" in ran.out
    assert project.junit().find(f"{case}/skipped").get("message").startswith("INCONCLUSIVE: ")


@pytest.mark.parametrize(
    ("ini", "options", "status"),
    [
        ("rtlbench_allow_inconclusive = true", [], 0),
        ("rtlbench_fail_inconclusive = false", [], 0),
        ("rtlbench_allow_inconclusive = true", ["--rtlbench-fail-inconclusive"], 1),
        ("rtlbench_fail_inconclusive = true", [ALLOW], 0),
        ("", [ALLOW, "--rtlbench-fail-inconclusive"], 4),
    ],
)
def test_the_two_switches_are_one_setting(project, ini, options, status):
    project.write("pytest.ini", f"[pytest]\n{ini}\n")
    unknown = ["--rtlbench-suite=starter_repo", "--rtlbench-max=starter_repo:truncated=0"]
    ran = project.pytest(SAVED, *unknown, *options)
    assert ran.status == status
    assert ("are opposites" if status == 4 else "gate INCONCLUSIVE") in ran.text


def test_the_old_default_that_a_shard_recorded_allows_nothing(project):
    options = {"max": "starter_repo:truncated=0", "shard": "1/1", "out": "run"}
    summary = project.evaluate(SAVED, "starter_repo", **options)
    summary["gate_settings"] = {
        "ceilings": ["starter_repo:truncated=0"],
        "fail_inconclusive": False,
    }
    project.write("run/summary.json", json.dumps(summary))
    assert project.rtlbench("merge", "run", "-o", "a").refused("gate INCONCLUSIVE")
    assert project.rtlbench("merge", "run", "-o", "b", "--allow-inconclusive").status == 0


@pytest.mark.parametrize(
    ("option", "difference"),
    [
        ({"temperature": 0.1}, "sampling.temperature: 0.8, then 0.1"),
        ({"mode": "chat"}, "prompts.mode: completion, then chat"),
        ({"errata": True}, "errata: none, then 4"),
        ({"timeout": 5}, "timeout: 30.0, then 5.0"),
    ],
)
def test_unlike_runs_are_refused(project, option, difference):
    def ask(prompt):
        return RIGHT

    project.evaluate(ask, **MAJORITY, out="base")
    with pytest.raises(RtlbenchError, match=difference):
        project.evaluate(ask, **MAJORITY, baseline="base", **option)


@pytest.mark.parametrize(("key", "value"), [("data", "other"), ("simulator", "Icarus 13.0")])
def test_other_data_or_another_simulator_is_refused(project, key, value):
    rows = completions("majority3", RIGHT, WRONG)
    project.write("samples.jsonl", rows)
    summary = project.evaluate("replay:samples.jsonl", **MAJORITY, out="run")
    summary["suites"]["starter"]["setup"][key] = value
    project.write("run/summary.json", json.dumps(summary))
    assert project.replay(rows, *ONLY_MAJORITY, "--rtlbench-baseline=run").refused(
        f"{key}: {value}"
    )


def test_equal_runs_on_few_problems_are_not_certainty(project, example_run):
    ran = project.pytest(SAVED, f"--rtlbench-baseline={example_run}")
    assert ran.status == 1 and ran.out.count("gate INCONCLUSIVE") == 3
    assert "+0.00 [-24.71, +24.71]" in ran.out
    # No gate adds a letter after the end of the progress line.
    assert re.search(r"\[100%\]\s+=", ran.out), ran.out


def test_samples_of_one_repository_are_not_independent_evidence():
    values = [0, 0, 0, 0, 100, 100, 100, 100, 50, 50, 50, 50]
    assert estimate(values, "aaaabbbbcccc").error == pytest.approx(stdev([0, 100, 50]) / 3**0.5)
    assert estimate(values, "abcdefghijkl").error == pytest.approx(stdev(values) / 12**0.5)
