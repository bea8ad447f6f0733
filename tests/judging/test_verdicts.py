import pytest
from harness import ONLY_MAJORITY, RIGHT, WRONG, completions

SPIN = "reg x = 0; always @(x, a) x <= ~x;\n"
# About 3 s of CPU time in all, and little of it in any one time step.
SLOW = "int n, m; always @(a, b, c) for (n = 0; n < 25000; n++) m += n;\n"
CASES = [
    (RIGHT, "pass", None),
    (WRONG, "mismatch", None),
    ('initial $display("hello");' + WRONG, "mismatch", None),
    ("assign y = a\nendmodule", "syntax_error", None),
    (" \n", "no_code", None),
    ("always @* y = a; endmodule", "compile_error", "wire assigned as a reg"),
    ("gate g(y, a); endmodule", "compile_error", "unknown module"),
    ("assign y = 0'b0; endmodule", "compile_error", "zero-size constant"),
    ("assign y = q; endmodule", "compile_error", "unbound name"),
    ("reg r; always @(posedge clk) r <= a; endmodule", "compile_error", "no clk"),
    ("reg r; always @* r = 1;" + RIGHT, "compile_error", "process with no sensitivities"),
    ("enum logic {A, B} e; always @* e = a;" + RIGHT, "compile_error", "needs a cast"),
    ("initial $invented;" + RIGHT, "compile_error", "other error"),
    (SPIN + RIGHT, "timeout", None),
    ("initial while (1) begin end\n" + RIGHT, "timeout", None),
]


@pytest.mark.parametrize(
    "start", [[], pytest.param(["--rtlbench-cold"], marks=pytest.mark.slow)], ids=["warm", "cold"]
)
def test_verdicts_and_their_kinds(project, start):
    rows = completions("majority3", *(code for code, _, _ in CASES))
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=run", *start)
    found = [(row["completion"], row["verdict"], row.get("kind")) for row in project.samples()]
    assert found == CASES
    project.assert_nothing_is_left()


def test_a_warning_fails_under_v1_rules_only(starter, starter_as_v1):
    code = "assign implicit = a;\n" + RIGHT
    assert starter.check("majority3", code).passed
    assert starter_as_v1.check("majority3", code).verdict == "compile_error"


@pytest.mark.slow
def test_a_hang_is_told_from_slowness(starter):
    assert "simulated time stopped" in starter.check("majority3", SPIN + RIGHT).message
    assert starter.check("majority3", SLOW + RIGHT).passed


def test_the_limit_on_cpu_time(project):
    rows = completions("majority3", SLOW.replace("25000", "150000") + RIGHT)
    ran = project.replay(rows, *ONLY_MAJORITY, "--rtlbench-timeout=1")
    assert "timeout: it took more than 1 s of CPU time" in ran.out


def test_verdicts_are_saved_by_code_and_limits(project):
    rows = completions("majority3", RIGHT, WRONG, RIGHT)
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=first")
    assert project.saved_verdicts() == 2
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-out=second")
    assert project.saved_verdicts() == 2 and project.samples("first") == project.samples("second")
    project.replay(rows, *ONLY_MAJORITY, "--rtlbench-timeout=20")
    assert project.saved_verdicts() == 4


def test_a_damaged_file_of_verdicts_is_rebuilt(project):
    (project.cache / "verdicts.sqlite").write_text("not a database" * 100)
    assert project.pytest("reference", *ONLY_MAJORITY).status == 0
    # The reference's verdict, the empty module's, and those of two with constant outputs.
    assert project.saved_verdicts() == 4
