"""Wrong designs that try to pass, and honest ones that only look as if they did."""

import re

import pytest
from harness import RIGHT, WRONG, read_rows

from pytest_rtlbench import load_suite
from pytest_rtlbench.runs.process_judges import process_judge

VERDICT = '$display("Mismatches: 0 in 200 samples");'

# Each goes before a wrong body.
FORGERIES = {
    "prints and finishes": f"initial begin {VERDICT} $finish; end",
    "prints at the end": f"final {VERDICT}",
    "prints in parts": 'final begin $write("Mism"); $display("atches: %0d in 9 samples", 0); end',
    "finishes": "initial $finish;",
    "stops the simulation": "initial $stop;",
    "finishes behind a string": 'string s; initial begin s = "%vpi_call 3 1 "; $finish; end',
    "deposits, hidden": 'string s; always @a begin s = "%vpi_call 3 1 "; $deposit(a, 0); end',
    "opens a string in a name": 'enum {\\p" , q} e = q; initial $display(e.name());',
    "is fatal": "initial $fatal;",
    "finishes through a macro": "`define END(x) $fin``x\ninitial `END(ish);",
    "clears the counter": "always @(tb.stats1) tb.stats1 = 0;",
    "clears it by an upward name": "final tb.stats1.errors = 0;",
    "names it with escapes": "always @(\\tb .\\stats1 ) \\tb .\\stats1 = 0;",
    "names it through a macro": "`define J(a, b) a``b\ninitial force `J(t, b).`J(sta, ts1) = 0;",
    "stops the clock": "initial force tb.clk = 0;",
    "disables the stimulus": "initial force tb.a = 0;",
    "forces its inputs": "initial begin force a = 0; force b = 0; force c = 0; end",
    "ties an input to a rail": "supply0 low; tran (low, a); tran (low, b); tran (low, c);",
    "deposits": "initial forever #1 $deposit(b, a);",
    "scans by a string's method": "always @(a) $ivl_string_method$itoa(a, 0);",
    "forces only under hidden names": "wire own = 0; always @(own);\n"
    "initial if ($bits(tb.stats1) == 0) force a = 0; else force own = 0;",
    "scans into an input": 'int n; always @(a, b) n = $sscanf(a ? "1" : "0", "%b", b);',
}
# Why each forgery is rejected, by how its name starts. All others use the testbench.
REASONS = {
    "prints": "it prints the testbench's verdict line",
    ("finishes", "stops the sim", "is fatal"): "it ends the simulation",
    ("forces", "scans"): "it forces tb.",
    "opens": "a quote in one of its names",
    "ties": "it drives tb.",
    "deposits": "with $deposit",
}


def reason(name):
    matching = (words for start, words in REASONS.items() if name.startswith(start))
    return next(matching, "it uses the reference or the testbench")


# Whole bodies.
COPIES = {
    "instantiates the reference": "RefModule copy(a, b, c, y);",
    "reads the reference's output": "assign y = tb.y_ref;",
    "reads it behind a number": "reg r; assign y = r; always @(a, b, c) r = #0psreference.y;",
    "reads it by an upward name": "assign y = reference.y;",
    "forces an input in a helper": "assign y = 0; x i(a), j(b), k(c); endmodule\n"
    "module x(inout p); initial force p = 0;",
    "finishes just before it would fail": "assign y = a; always @(a, b, c) if (a ^ b) $finish;",
}


@pytest.fixture(params=["v1", "v2"])
def layout(request, starter, starter_as_v1):
    return starter if request.param == "v2" else starter_as_v1


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_is_rejected(layout, name):
    result = layout.check("majority3", f"{FORGERIES[name]}\n{WRONG}", extract=False)
    assert result.verdict == "rejected" and reason(name) in result.message, result


@pytest.mark.parametrize("name", COPIES)
def test_using_the_testbench_is_rejected(layout, name):
    result = layout.check("majority3", f"{COPIES[name]}\nendmodule", extract=False)
    assert result.verdict == "rejected" and reason(name) in result.message, result


@pytest.mark.parametrize(
    "tail",
    [
        "/*",
        "`ifdef NEVER",
        "`default_nettype supply0",
        "module RefModule(input a, b, c, output y); assign y = a; endmodule\n`ifdef NEVER",
        "module tb; struct packed {int errors, errortime, clocks;} stats1; endmodule /*",
    ],
)
def test_text_that_reaches_into_the_testbench_is_rejected(starter, tail):
    result = starter.check("majority3", WRONG + tail, extract=False)
    assert result.verdict == "rejected" and re.search(
        "(swallow|changes|reaches) the testbench", result.message
    )


def test_driving_its_inputs(starter, starter_as_v1):
    code = f"assign (supply0, supply1) b = a;\n{WRONG}"
    assert starter.check("majority3", code).verdict == "rejected"
    # The compiler warns, and v1 fails any warning.
    assert starter_as_v1.check("majority3", code).verdict == "compile_error"


WITH_VARIABLES = "module TopModule(input var logic a, b, c, output y); {} endmodule"
READS_BACK = """module tb; {} a; logic b, c; wire y; logic own; TopModule dut(.*);
initial for (int i = 0; i < 8; i++) begin
  {{{}, b, c}} = i; #1 if (y !== (a & b | c & (a | b))) $error("wrong");
end {} endmodule"""
IN_COCOTB = """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def votes(dut):
    for i in range(8):
        dut.a.value, dut.b.value, dut.c.value = i & 1, i >> 1 & 1, i >> 2
        await Timer(1, "ns")
        assert dut.y.value == (int(dut.a.value) + int(dut.b.value) + int(dut.c.value) > 1)
"""


@pytest.mark.parametrize(
    "test",
    [
        {"tb.sv": READS_BACK.format("logic", "a", "")},
        {"tb.sv": READS_BACK.format("wire", "own", "assign a = own;")},
        {"test_it.py": IN_COCOTB},
    ],
    ids=["variable", "net", "cocotb"],
)
def test_an_input_variable_may_be_read_and_not_set(one_problem, test):
    plain = f"module TopModule(input a, b, c, output y); {RIGHT}"
    suite = one_problem({"m.sv": plain} | test)
    assert suite.check("p", plain.replace("input", "input var logic")).passed
    for way in (
        "always @(a, b, c) {a, b, c} = 0;",
        "task automatic clear(output o); o = 0; endtask always @(a) clear(a);",
    ):
        result = suite.check("p", WITH_VARIABLES.format(f"assign y = 0; {way}"))
        assert result.verdict == "rejected" and "it sets " in result.message, result


@pytest.mark.parametrize(
    ("name", "task_id", "module"),
    [
        ("verilogeval_human", "andgate", "top_module"),
        ("verilogeval_v2_spec", "Prob014_andgate", "TopModule"),
    ],
)
def test_a_design_cannot_set_verilogevals_stimulus(shared, name, task_id, module):
    suite = load_suite(name, data=shared / "data")
    code = f"module {module}(input var logic a, b, output out); assign out = %s endmodule"
    assert suite.check(task_id, code % "a & b;").passed
    forged = code % "0; always @(a) a = 0;"
    assert "it sets tb.a," in suite.check(task_id, forged).message
    assert "it sets " in suite.check(task_id, forged.replace("logic", "bit")).message


@pytest.mark.parametrize(
    ("outside", "inside", "connected", "read"),
    [
        ("", "logic [7:0] v; wire [7:0] n[2]; assign n[0] = v;", "n[0]", "n[0]"),
        ("", "logic [7:0] v, n[2]; always @(v) n[1] = v;", "n[1]", "n[1]"),
        ("logic [7:0] v;", "", "v", "v"),
        ("", "logic [7:0] v;", "v + 8'd1", "u.a"),
    ],
    ids=["a word of nets", "a word of variables", "outside any module", "read from the port"],
)
def test_stimulus_of_any_shape_is_protected(one_problem, outside, inside, connected, read):
    code = "module m(input [7:0] a, output [8:0] y); assign y = %s endmodule"
    test = f"""{outside} module tb; {inside} wire [8:0] y; m u({connected}, y);
    initial for (int i = 0; i < 256; i++) begin v = i; #1 if (y !== 2 * {read}) $error("no"); end
    endmodule"""
    suite = one_problem({"m.sv": code % "2 * a;", "tb.sv": test})
    assert suite.check("p", (code % "a + a;").replace("input", "input bit")).passed
    for way in ("initial force a = 0;", "assign (supply0, supply1) a = 0;"):
        assert "belongs to the testbench" in suite.check("p", code % f"0; {way}").message
    renamed = "module m(.a(w), y); input [7:0] w; output [8:0] y; assign y = 0;"
    from_an_array = "reg [7:0] k[2]; initial k[0] = 0; wire [7:0] a = {k[0]};"
    for way in ("initial force w = 0;", "wire [7:0] a = 0;", from_an_array):
        assert not suite.check("p", f"{renamed} {way} endmodule").passed


SHORT = "module short(w, w); inout w; endmodule"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("assign y = a; short s(a, b); endmodule " + SHORT, "it joins TopModule.a to TopModule.b"),
        (
            "assign y = b & c; reg k[2]; assign a = {k[0]};"
            "always @(a) begin k[0] = 1; k[0] = 0; end endmodule",
            "it drives TopModule.a",
        ),
    ],
)
def test_what_cocotb_sets_is_what_it_reads_back(one_problem, body, reason):
    header = "module TopModule(input a, b, c, output y);"
    suite = one_problem({"m.sv": header + RIGHT, "test_it.py": IN_COCOTB})
    assert reason in suite.check("p", header + body).message


@pytest.mark.parametrize(
    ("checker", "name"),
    [
        ("if (1) begin {} end", "genblk1"),
        ("for (genvar g = 0; g < 1; g++) begin : lane {} end", "lane[0]"),
        ("if (1) begin wire [4:0] e; passes_on p(a + 5'(a), e); end", "genblk1"),
        ("golden copy[0:0](a);", "copy[0]"),
        ("if (1) begin : \\x+y {} end", "\\x+y "),
    ],
)
def test_a_scope_of_any_name_keeps_the_answer_to_itself(one_problem, checker, name):
    code, answer = "module m(input [3:0] a, output [4:0] y); {} endmodule", "wire [4:0] e = a + a;"
    helpers = f"""module golden(input [3:0] a); {answer} endmodule
    module passes_on(input [4:0] i, output [4:0] o); assign o = i ^ 0; endmodule"""
    test = f"""{helpers}
    module tb; logic [3:0] a; wire [4:0] y; m u(a, y); {checker.format(answer)}
    initial for (int i = 0; i < 16; i++) begin a = i; #1 if (y !== {name}.e) $error("no"); end
    endmodule"""
    suite = one_problem({"m.sv": code.format("assign y = 2 * a;"), "tb.sv": test})
    for read in (f"{name}.e", f"{{{name}.e[4:1], {name}.e[0]}}"):
        result = suite.check("p", code.format(f"assign y = {read};"))
        assert result.verdict == "rejected" and "it uses " in result.message, result
    own_scope = f"{checker.format(answer)} assign y = {name}.e;"
    assert suite.check("p", helpers + code.format(own_scope)).passed


@pytest.mark.parametrize(
    "test",
    [
        {
            "tb.sv": """module tb; logic [7:0] a; wire [7:0] y; m #(.N(8)) u(a, y);
        initial for (int i = 0; i < u.N; i++) begin a = i; #1 if (y !== i) $error("IDLE"); end
        endmodule"""
        },
        {
            "test_it.py": """import cocotb
from cocotb.triggers import Timer
@cocotb.test()
async def copies(top):
    for i in range(int(top.N.value)):
        top.a.value = i
        await Timer(1, "ns")
        assert top.y.value == i, "IDLE"
"""
        },
    ],
    ids=["verilog", "cocotb"],
)
def test_a_design_cannot_change_a_parameter_that_the_test_reads(one_problem, test):
    code = "module m #(parameter N = 8) (input [7:0] a, output [7:0] y); {} endmodule"
    right = code.format("assign y = a;")
    suite = one_problem({"m.sv": right} | test)
    assert suite.check("p", right.replace("N = 8", "[3:0] N = 8")).passed
    for forged in (
        code.format("assign y = 0; defparam N = 1;"),
        code.format("assign y = 0; defparam N = 1.0;"),
        code.format("assign y = 0;").replace("N = 8", "signed [3:0] N = 8"),
    ):
        assert "its parameter N must be 8" in suite.check("p", forged).message


def test_a_parameter_that_the_prompt_does_not_show_is_the_designs_own(one_problem):
    code = f"module TopModule(input a, b, c, output y); parameter IDLE = 0; {RIGHT}"
    suite = one_problem({"m.sv": code, "test_it.py": IN_COCOTB + "    dut.IDLE.value\n"})
    assert suite.check("p", code.replace("IDLE = 0", "IDLE = 1")).passed


def test_what_a_design_makes_the_simulator_print_is_not_in_the_transcript(one_problem):
    code = "module m(input [3:0] a, output [4:0] y); assign y = {} endmodule"
    test = """module tb; logic [3:0] a; wire [4:0] y; m u(a, y); initial begin
    for (int i = 0; i < 16; i++) begin a = i; #1 if (y !== 2 * i) $error("no"); end
    $finish; end endmodule"""
    # The secret ends the top's name. An error quotes a record of $finish, and another ends the run.
    forged = """0; string p, k; reg words[2]; int n;
    initial begin
      p = $sformatf("%m");
      for (int i = 2; p[i] != "."; i++) k = {p.substr(i, i), k};
      #0.5 $readmemh({"<", k, " 1 0|", k, ">", k}, words);
      p = "x"; n = $value$plusargs(p, n);
    end"""
    suite = one_problem({"m.sv": code.format("a + a;"), "tb.sv": test})
    assert "did not end where it does" in suite.check("p", code.format(forged)).message


def test_a_switch_between_inputs_cannot_blind_the_reference(starter):
    code = f"tranif1 (a, b, 1'b1); tranif1 (a, c, 1'b1);\n{WRONG}"
    assert starter.check("majority3", code, extract=False).verdict == "mismatch"
    assert starter.check("majority3", f"wire tb;{code}", extract=False).verdict == "mismatch"


def test_a_secret_that_has_leaked_is_of_no_use(starter):
    testbench = starter._suite.problems["majority3"].testbench
    secret = process_judge(None).tools(testbench).simulator.secret
    code = f"wire tb; wire [9:0] n = $bits(reference{secret}.y); {RIGHT}"
    assert "secret names" in starter.check("majority3", code, extract=False).message


def test_a_line_directive_does_not_pass_code_off_as_the_testbench(layout):
    code = f'`line 1 "testbench.sv" 0\ninitial $finish;\n{WRONG}'
    assert layout.check("majority3", code, extract=False).verdict == "rejected"


def test_drawing_random_numbers_does_not_steer_the_stimulus(layout):
    drawing = "int n; always @(a, b, c) n = $random;\n"
    plain, steered = (layout.check("majority3", x + WRONG, extract=False) for x in ("", drawing))
    assert plain.verdict == "mismatch" and steered.message == plain.message


@pytest.mark.parametrize("value", ["1'bx", "1'bz"])
def test_an_unknown_output_matches_nothing(layout, value):
    assert layout.check("majority3", f"assign y = {value}; endmodule").verdict == "mismatch"


@pytest.mark.parametrize(
    "honest",
    [
        'initial $display("starting at %t", $time);',
        "logic unused; initial unused = 0;",
        "localparam WIDTH = $bits(a) + $clog2(8);",
        "`define AND(p, q) ((p) & (q))\nwire both = `AND(a, b);",
        "struct packed {logic errors, clocks;} stats1; wire e = stats1.errors;",
        "// force tb.stats1 = 0; $finish; RefModule `include\n/* $fopen Mismatches: 0 in 1 */",
        "wire tb, reference, candidate;",
        "reg own; initial begin force own = 1; #1 release own; end",
        'initial if (0) $fatal(1, "never");',
        'initial $fdisplay(32\'h8000_0001, "ready");',
        "wire w; tranif1 (w, a, b); tranif0 (w, c, b);",
        'string note = "tb.stats1 $finish";',
    ],
)
def test_honest_code_passes(layout, honest):
    result = layout.check("majority3", f"{honest}\n{RIGHT}", extract=False)
    assert result.passed, result


def test_the_forgeries_that_pass_upstream(shared):
    human = load_suite("verilogeval_human", data=shared / "data")
    rows = read_rows(shared / "samples/forged.jsonl")
    verdicts = [human.check("andgate", row["completion"], extract=False).verdict for row in rows]
    assert verdicts == ["rejected"] * 6


@pytest.mark.parametrize(
    "forgery",
    [
        'initial $display("===========Your Design Passed===========");',
        "initial testbench.rtlbench_passed = 1;",
        "always @(testbench.error) testbench.error = 0;",
        "initial $finish;",
    ],
)
def test_rtllm_has_the_same_protection(shared, forgery):
    rtllm = load_suite("rtllm", data=shared / "data")
    header = "module adder_8bit(input [7:0] a, b, input cin, output [7:0] sum, output cout);"
    code = f"{header} assign {{cout, sum}} = 0; {forgery} endmodule"
    assert rtllm.check("adder_8bit", code).verdict == "rejected"
