"""A design's text as synthesis should read it."""

import pytest

from pytest_rtlbench.verilog.hardware import hardware_text


def hardware(body, *, keeps_unique=True, keeps_checks=True):
    source = f"module m; {body} endmodule"
    text = hardware_text(source, keeps_unique=keeps_unique, keeps_checks=keeps_checks)
    return " ".join(text.split()[2:-1])


def test_comments_attributes_and_pragmas_go_and_no_line_moves():
    source = "`pragma protect\nmodule m; /* synthesis\nx */ (* keep *) wire w;\nendmodule"
    lines = hardware_text(source, keeps_unique=True).split("\n")
    assert [line.rstrip() for line in lines] == [
        "",
        "module m;",
        " " * 16 + "wire w;",
        "endmodule",
        "",
    ]


@pytest.mark.parametrize("word", ["unique", "unique0", "priority"])
def test_a_promise_about_cases_stays_only_on_request(word):
    body = f"always_comb {word} if (a) y = 1;"
    assert hardware(body) == body
    assert hardware(body, keeps_unique=False) == "always_comb if (a) y = 1;"


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ('always @* if (a) $display("a"); else y = 1;', "always @* if (a) ; else y = 1;"),
        ("always @(a) $fwriteh(1, a);", ";"),
        ("initial forever #5 $strobe(a);", ";"),
        ("initial while (a) $display(a);", "initial while (a) ;"),
        ("initial forever $display(a);", "initial forever ;"),
        ('initial if (W < 1) begin $error("W"); $finish; end', ";"),
        ("initial q <= 0;", "initial q = 0;"),
        (
            "real r; always @* begin r = a; y = a; $display(r); end",
            "always @* begin ; y = a; ; end",
        ),
        ("time t; string s; always @(a) t = $time;", ";"),
    ],
)
def test_what_only_serves_debugging_goes(body, wanted):
    assert hardware(body) == wanted


@pytest.mark.parametrize(
    "body",
    [
        "always @(posedge c) $display(n++);",
        'initial $readmemh("rom.hex", rom);',
        "initial #10 $finish;",
        "always @(posedge c) if (a) $stop;",
        "initial q <= 0; initial r = q;",
        "real r, s; always @* begin r = a; s = r; y = s > 1; end",
        "integer n; always @* n = $countones(a); assign y = n;",
        "integer n; always @* n = $countones(k++);",
        "assert property (@(posedge c) a);",
    ],
)
def test_what_can_change_a_signal_or_end_the_run_stays(body):
    assert hardware(body) == body


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("always @* begin y = a; assert (a); end", "always @* begin y = a; ; end"),
        ("always @* if (a) $fatal; else y = a;", "always @* if (a) ; else y = a;"),
        ("property p; a; endproperty cover property (p);", "; ;"),
        ("always @* for (int i = 0; i < 2; i++) assert (a[i]) else $error;", ";"),
    ],
)
def test_a_designs_checks_of_itself_go_on_request(body, wanted):
    assert hardware(body, keeps_checks=False) == wanted


@pytest.mark.parametrize(
    "body",
    [
        "always @* assert (a) else n++;",
        "always @* for (i = 0; i < 2; i++) ;",
        "always @* while (a) ;",
        "always @* force y = a;",
        "always @* update(y);",
        'initial $readmemh("rom.hex", rom);',
    ],
)
def test_a_process_that_does_more_than_check_stays_when_checks_go(body):
    assert hardware(body, keeps_checks=False) == body
