import re

import pytest
from harness import (
    HUMAN_PROBLEMS,
    ONLY_MAJORITY,
    ONLY_STARTER,
    RIGHT,
    WRONG,
    completions,
    read_rows,
)

# Right for longer than the official stimulus lasts.
LATE_BUG = "int n; always @(a, b, c) n++;\nassign y = n < 1000 && a + b + c > 2'd1;\nendmodule"


def test_a_late_bug_is_caught_beside_an_unchanged_official_score(project):
    rows = completions("majority3", RIGHT, LATE_BUG, WRONG, WRONG)
    options = [*ONLY_MAJORITY, "--rtlbench-deep", "--rtlbench-no-cache"]
    ran = project.replay(
        rows, *options, "--rtlbench-out=run", "--rtlbench-min=starter:deep_pass@1=50"
    )
    assert project.metrics("starter") == {"pass@1": 50, "deep_pass@1": 25}
    assert ran.refused("gate FAILED", "majority3: first mismatch at time", "expected: y=1")
    project.replay(rows, *options, "--rtlbench-out=again", "-n", "2")
    assert project.samples() == project.samples("again")


def test_the_starter_references_survive(project):
    project.pytest("reference", ONLY_STARTER, "--rtlbench-deep", "--rtlbench-out=run")
    assert project.metrics("starter") == {"pass@1": 100, "deep_pass@1": 100}


def rewritten(solution):
    """The same behaviour, from other text and another netlist."""
    solution = re.sub(r"(?m)^(\s*assign\s+\w+\s*=)([^;]*);", r"\1 ~(~(\2));", solution)
    return "initial begin end\n" + re.sub(r"\balways_comb\b", "always_comb if (1)", solution)


@pytest.mark.slow
def test_equivalent_rewrites_survive(with_data, shared):
    problems = read_rows(shared / HUMAN_PROBLEMS)
    rows = [row | {"completion": rewritten(row["canonical_solution"])} for row in problems]
    options = ["--rtlbench-suite=verilogeval_human", "--rtlbench-deep", "--rtlbench-out=run"]
    with_data.replay(rows, *options, "-n", "2")
    assert with_data.metrics("verilogeval_human") == {"pass@1": 100, "deep_pass@1": 100}
