"""Whatever slang or Icarus does with a user's file, the run names the file and goes on."""

import pytest

GOOD = "module m(input a, output y); assign y = ~a; endmodule"


# The shorter one is within the size limit, and takes all the time that the parser may have.
@pytest.mark.parametrize("terms", [pytest.param(50_000, marks=pytest.mark.slow), 1_500_000])
def test_a_row_with_a_very_long_expression(project, terms):
    codes = {"good": GOOD, "long": GOOD.replace("~a", "+".join("a" * terms))}
    rows = [{"task_id": key, "description": "x", "code": code} for key, code in codes.items()]
    project.write("rows.jsonl", rows)
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: rows.jsonl}}")
    ran = project.pytest("reference", "--rtlbench-suite=own", "--rtlbench-timeout=2")
    assert ran.status == 0 and "1 passed, 1 skipped" in ran.out, ran.text
    assert f"long is left out: {project / 'rows.jsonl'}:2: " in ran.out


@pytest.mark.slow
def test_a_folder_that_crashes_the_parser_is_an_error_of_that_item(project):
    # The search for instances goes down the whole expression.
    deep = GOOD.replace("assign y = ~a;", f"n inner({'+'.join('a' * 6_000_000)}, y);")
    for name, code in (("good", GOOD), ("deep", deep)):
        project.write(f"problems/{name}/m.v", code)
        project.write(f"problems/{name}/description.md", "x")
    project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: problems}}")
    ran = project.pytest("reference", "--rtlbench-suite=own")
    assert ran.refused("1 passed, 1 error", "problems/deep/m.v: the parser ")
