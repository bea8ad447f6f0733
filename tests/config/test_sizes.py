"""Settings files that are too large to parse."""

import pytest

from pytest_rtlbench import RtlbenchError, load_suite


def test_a_huge_problem_yaml_is_refused_unread(one_problem):
    files = {"m.sv": "module m(output y); endmodule", "problem.yaml": "tags: [" + "a," * 600_000}
    with pytest.raises(RtlbenchError, match=r"problem\.yaml is larger than the limit of 1 MiB"):
        one_problem(files).prompt("p")


def test_a_huge_benchmarks_yaml_is_refused_unread(project):
    config = project.write("benchmarks.yaml", "gates: [" + "a," * 4_200_000)
    with pytest.raises(RtlbenchError, match=r"benchmarks\.yaml is larger than the limit of 8 MiB"):
        load_suite("starter", config=config)
