"""Counters that a generated comparison runs through their ranges, and those that it cannot."""

import pytest

from pytest_rtlbench.judging.comparisons import recording_of
from pytest_rtlbench.judging.harnesses.recorded.ranges import Range, course_of
from pytest_rtlbench.runs.process_judges import process_judge

BYTE = Range(mask=255, top=255, is_loaded=False, has_moved_its_top=False)


def module(ports, step, more=""):
    return f"module m(input clk, rst, {ports}); {more} always @(posedge clk) {step} endmodule"


def recording(suite):
    return recording_of(process_judge(None), suite._problem("p").testbench)


def test_a_course_ends_where_a_counter_comes_back_or_stops():
    assert course_of([0, 100, 200, 44, 144], BYTE).returned_at == 3
    assert course_of([0, 10, 20, 25, 25, 25, 25], BYTE).stopped_at == 3
    assert course_of([7, 7, 7], BYTE).ended_at == 0


def test_a_counter_that_wraps_at_once_has_its_range_still_before_it():
    course = course_of([0, 248, 240, 232], BYTE)
    assert (course.ended_at, round(course.due_at), course.is_even) == (0, 32, True)


UP = module("en, output reg [12:0] q", "if (rst) q <= 0; else if (en) q <= q + 1;")
SLOW = pytest.mark.slow
WRONG_AT_THE_TOP = [
    pytest.param(UP, "(rst)", "(rst || &q)", id="wraps while it is not enabled"),
    pytest.param(
        UP.replace("posedge", "negedge"), "(rst)", "(rst || &q)", marks=SLOW, id="falling"
    ),
    pytest.param(
        module("input [2:0] n, output reg [15:0] q", "q <= rst ? 0 : q + n;"),
        "q + n",
        "15'(q + n)",
        marks=SLOW,
        id="bytes",
    ),
    pytest.param(
        module(
            "en, input [7:0] d, output [23:0] q",
            "if (rst) r <= 0; else if (en) begin r.last <= d; r.n <= r.n + 1; end",
            "struct packed {logic [7:0] last; logic [15:0] n;} r; assign q = r;",
        ),
        "r.n + 1",
        "15'(r.n + 1)",
        marks=SLOW,
        id="a field",
    ),
    pytest.param(
        module(
            "en, input [7:0] d, output [23:0] q",
            "if (rst) r <= 0; else r <= '{last: d, n: r.n + en};",
            "struct packed {logic [7:0] last; logic [15:0] n;} r; assign q = r;",
        ),
        "r.n + en",
        "15'(r.n + en)",
        marks=SLOW,
        id="a field, translated",
    ),
    pytest.param(UP.replace("12:0", "15:0"), "q + 1", "q + !(&q)", marks=SLOW, id="up"),
    pytest.param(
        module("en, output reg [15:0] q", "if (rst) q <= 0; else q <= q - en;"),
        "q - en",
        "$signed(15'(q - en))",
        marks=SLOW,
        id="down",
    ),
    pytest.param(
        module("output tick", "n <= rst || tick ? 0 : n + 1;", "int n; assign tick = n == 49999;"),
        "49999",
        "50000",
        marks=SLOW,
        id="prescaler",
    ),
    pytest.param(
        module(
            "load, input [14:0] d, output z",
            "n <= rst ? 0 : load ? d : n - !z;",
            "reg [14:0] n; assign z = !n;",
        ),
        "reg [14:0]",
        "reg [13:0]",
        marks=SLOW,
        id="timer",
    ),
    pytest.param(
        module("output reg [7:0] a, b", "begin a <= rst ? 0 : a + 1; b <= rst ? 0 : b + &a; end"),
        "b + &a",
        "7'(b + &a)",
        marks=SLOW,
        id="two in a row",
    ),
    pytest.param(
        module(
            "a, output reg [13:0] q", "begin b <= a; q <= rst ? 0 : q + (a && !b); end", "reg b;"
        ),
        "q + (a && !b)",
        "13'(q + (a && !b))",
        marks=SLOW,
        id="edges",
    ),
    pytest.param(
        module("output z", "n <= rst ? 0 : n + 1;", "reg [14:0] n; assign z = n < 100;").replace(
            "module m", "module inner"
        )
        + " module m(input clk, rst, output z); inner u(.*); endmodule",
        "[14:0]",
        "[13:0]",
        marks=SLOW,
        id="past its limit, inside a module",
    ),
]


@pytest.mark.parametrize(("reference", "old", "new"), WRONG_AT_THE_TOP)
def test_a_counter_is_run_through_its_range(one_problem, reference, old, new):
    own = one_problem({"m.sv": reference})
    assert own.check("p", reference.replace(old, new)).verdict == "mismatch"
    assert own.check("p", reference.replace("always @", "always_ff @")).passed
    assert own.strong_ids == ["p"]


@pytest.mark.parametrize(
    ("step", "weak"),
    [
        ("q <= rst ? 0 : q - en;", "q never came to the end of its count"),
        ("q <= rst ? 0 : q - d[6:0];", "q never came to the end of its count"),
        ("q <= rst ? 0 : q + d[21:0];", ""),
        ("q <= rst ? 0 : en ? d : q + 4;", ""),
        ("q <= rst || q == 0 ? 99 : q - en;", ""),
    ],
)
def test_a_wider_counter_has_no_long_run_and_is_weak_if_its_top_is_unseen(one_problem, step, weak):
    found = recording(
        one_problem({"m.sv": module("en, input [23:0] d, output reg [23:0] q", step)})
    )
    assert (found.weak.partition(":")[0], found.long_steps) == (weak, 0)
