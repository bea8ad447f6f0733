"""ChipBench and RTLLM 1.1."""

import re

import pytest

from pytest_rtlbench import load_suite
from pytest_rtlbench.replies.files import fences

SUBTRACTOR = "Prob002_implement_full_subtractor_using_three_to_eight_decoder"
PASSING = {"chipbench_gen": (43, 45), "chipbench_debug": (86, 89), "rtllm_v1": (25, 29)}


@pytest.fixture(scope="module")
def generation(shared):
    return load_suite("chipbench_gen", data=shared / "data")


@pytest.mark.slow
def test_each_reference_that_fails_is_unwinnable_with_its_reason(with_data):
    ran = with_data.pytest(
        "reference", f"--rtlbench-suite={','.join(PASSING)}", "--rtlbench-out=run"
    )
    for name, (passing, total) in PASSING.items():
        suite = with_data.summary()["suites"][name]
        assert suite["official"] and (suite["verdicts"]["pass"], suite["total"]) == (passing, total)
        assert len(suite["unwinnable_because"]) == total - passing
        assert all(reason in ran.out for reason in suite["unwinnable_because"].values())


@pytest.mark.parametrize("task_id", [SUBTRACTOR, "Prob004_synchronous_FIFO"])
def test_a_design_may_repeat_the_prompts_helper_or_leave_it_out(generation, task_id):
    (helper,) = fences(generation.prompt(task_id))
    assert generation.check(task_id, generation.reference(task_id)).passed
    assert generation.check(task_id, helper.code + generation.reference(task_id)).passed


def test_a_designs_own_helper_does_not_change_the_reference(generation):
    (helper,) = fences(generation.prompt(SUBTRACTOR))
    always_x = re.sub("1'b[01];", "1'bx;", helper.code)
    result = generation.check(SUBTRACTOR, always_x + generation.reference(SUBTRACTOR))
    assert result.verdict == "mismatch"


def test_a_reply_may_quote_the_faulty_code_before_it_repairs_it(shared):
    suite, task_id = (
        load_suite("chipbench_debug", data=shared / "data"),
        "timing-Prob031_johnson_counter",
    )
    (faulty,) = fences(suite.prompt(task_id))
    quote = f"This is the code:\n```\n{faulty.code}```\n"
    assert suite.check(task_id, quote).verdict == "mismatch"
    assert suite.check(task_id, f"{quote}Now:\n```\n{suite.reference(task_id)}\n```").passed


def test_a_projects_own_suite_of_such_a_name_stays_its_own(project):
    project.write(
        "benchmarks.yaml",
        "suites: {rtllm_v1: {kind: verilogeval_v2, source: bundled, path: designs}}",
    )
    ran = project.pytest("reference", "--rtlbench-suite=rtllm_v1", "-k", "majority3")
    assert ran.status == 0 and "bundled example problems" in ran.out, ran.text
