"""The hooks for other packages, as the manual shows them."""

from harness import ROOT

INVERTER = "module inv(input a, output y); assign y = ~a; endmodule"


def test_another_package_adds_a_kind_and_a_model_and_hears_of_the_end(project):
    example = (ROOT / "docs/architecture.md").read_text().split("```python\n")[1].split("```")[0]
    project.write("conftest.py", example)
    project.write("ours.csv", f'task_id,description,code\ninv,Invert a.,"{INVERTER}"\n')
    project.write("benchmarks.yaml", "suites: {ours: {kind: csv, path: ours.csv}}")
    # The cache must be empty: with a saved verdict of the reference, no command runs to be logged.
    ran = project.pytest("echo:hello", "--rtlbench-suite=ours", "--log-cli-level=DEBUG", "-s")
    assert ran.refused("no_code", "finished: {'pass@1': 0.0}", "running "), ran.text
