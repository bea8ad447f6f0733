"""The faults of the official problems, each with its repair. They are model-labelled."""

from msgspec import Struct

# Regular expressions, each with its replacement.
Edits = dict[str, str]

_SPEC, _COMPLETE = ("verilogeval_v2_spec",), ("verilogeval_v2_complete",)
_HUMAN, _MACHINE = ("verilogeval_human",), ("verilogeval_machine",)
# These three share their descriptions, which people wrote.
_BY_PEOPLE = _HUMAN + _SPEC + _COMPLETE
_RTLLM, _RTLLM_V1 = ("rtllm",), ("rtllm_v1",)
_CHIPBENCH = ("chipbench_gen", "chipbench_debug")


class Erratum(Struct, frozen=True):
    """What is wrong with one problem, and the changes that repair it."""

    # Its plain name, and the suites in which it has the fault.
    problem: str
    suites: tuple[str, ...]
    # The version of the errata that last changed it.
    version: int
    fault: str
    description: Edits = {}
    # A paragraph for the end of the description.
    addition: str = ""
    testbench: Edits = {}
    reference: Edits = {}
    # The top module's new name.
    module: str = ""


def _times_out_too_early(problem: str) -> Erratum:
    fault = "its testbench prints TIMEOUT before its stimulus ends"
    edits = {r'#\s*\d+(?=\s*\$display\s*\(\s*"TIMEOUT")': "#2000000000"}
    return Erratum(problem, _SPEC + _COMPLETE, 1, fault, testbench=edits)


def _starts_at_zero(problem: str, suites: tuple[str, ...]) -> Erratum:
    fault = "its test needs flip-flops that start at 0, and its description does not say so"
    return Erratum(problem, suites, 3, fault, addition="Every flip-flop starts with the value 0.")


def _drives_only_x(problem: str, operands: str, sign_of_b: str, addition: str) -> Erratum:
    """Repair a fixed-point testbench, whose expected values were never tried and are wrong too.

    The operands are small enough not to overflow. `operands` is code that changes them further.
    """
    small = "a = $random; b = $random; a[N-2] = 0; b[N-2] = 0;"
    expected = (
        f"if (a[N-1] == {sign_of_b}) expected_result = {{a[N-1], a[N-2:0] + b[N-2:0]}};\n"
        "else if (a[N-2:0] > b[N-2:0]) expected_result = {a[N-1], a[N-2:0] - b[N-2:0]};\n"
        "else if (a[N-2:0] < b[N-2:0]) expected_result = {!a[N-1], b[N-2:0] - a[N-2:0]};\n"
        "else expected_result = 0;\n"
    )
    edits = {
        r"a = \$random % \(1 << N\);\s*b = \$random % \(1 << N\);": f"{small}\n{operands}",
        r"(?s)if \(+a\[N-1\] == b\[N-1\]\).*(?=if \(c !== expected_result\))": expected,
    }
    fault = "its testbench drives only x, since it takes its operands modulo 0"
    return Erratum(problem, _RTLLM, 4, fault, addition=addition, testbench=edits)


_Y1_AND_Y3 = {"Y2": "Y1", "Y4": "Y3"}
_RESET_N = {r"\brst_n\b": "reset_n"}
_FREQ_DIVEVEN = {r"\bfreq_divbyeven\b": "freq_diveven"}
_ANY_RESULT = {r"\? 'hz :": "? 'hx :"}

ERRATA = [
    *map(_times_out_too_early, ("lfsr32", "count_clock", "review2015_fancytimer")),
    Erratum(
        "m2014_q6c",
        _SPEC,
        1,
        "its testbench wires Y2 and Y4, and its ports are Y1 and Y3",
        description=_Y1_AND_Y3,
        testbench=_Y1_AND_Y3,
    ),
    Erratum(
        "mt2015_q4",
        _SPEC,
        2,
        "its specification never asks for the name TopModule",
        addition="Name the top-level module TopModule.",
    ),
    Erratum(
        "ece241_2013_q4",
        _BY_PEOPLE,
        3,
        "its description opens the valve dfr when the level rises, and its reference when it falls",
        description={r"(previous\s+level\s+was\s+)lower": r"\1higher"},
    ),
    Erratum(
        "ece241_2014_q3",
        _BY_PEOPLE,
        3,
        "its map has a 1 at abcd = 1011, where its reference gives 0",
        description={r"(11 \| 1 \| 0 \| 1 \| )1": r"\g<1>0"},
    ),
    Erratum(
        "bugs_mux2",
        _BY_PEOPLE,
        3,
        "its reference also swaps the two inputs, and its description does not say so",
        addition="The corrected module gives a when sel is 1, and b when sel is 0.",
    ),
    Erratum(
        "m2014_q3",
        _SPEC,
        3,
        "its map numbers the bits of x from 1, and its port has them from 0",
        description={r"x\[1\]x\[2\]": "x[0]x[1]", r"x\[3\]x\[4\]": "x[2]x[3]"},
    ),
    Erratum(
        "m2014_q6b",
        _BY_PEOPLE,
        3,
        "its description calls the output a bit of the state, and it is a bit of the next state",
        description={r"(output\s+Y\d\s+is\s+)(y\[\d\])": r"\1the next value of \2"},
    ),
    Erratum(
        "m2014_q6",
        _BY_PEOPLE,
        3,
        "its description does not say what its reset does, or when",
        addition="The reset is synchronous and active high, and leads to state A.",
    ),
    Erratum(
        "gshare",
        _BY_PEOPLE,
        3,
        "its description does not give the values that its reset sets",
        addition="A reset sets the history to 0, and every counter in the table to 2'b01.",
    ),
    Erratum(
        "dff",
        _SPEC,
        3,
        "its specification lists the output q as an input",
        description={r"input +q\b": "output q"},
    ),
    _starts_at_zero("dff8", _HUMAN + _SPEC),
    _starts_at_zero("m2014_q4d", _BY_PEOPLE),
    _starts_at_zero("mt2015_muxdff", _BY_PEOPLE),
    _starts_at_zero("ece241_2014_q4", _MACHINE),
    Erratum(
        "sequence_detector",
        _RTLLM,
        2,
        "its description has the port reset_n, and its testbench rst_n",
        testbench=_RESET_N,
        reference=_RESET_N,
    ),
    Erratum(
        "adder_pipe_64bit",
        _RTLLM + _RTLLM_V1,
        2,
        "its testbench sets two parameters that its description does not have",
        testbench={r"(adder_pipe_64bit)\s*#\s*\((?:[^()]|\([^()]*\))*\)": r"\1"},
    ),
    Erratum(
        "asyn_fifo",
        _RTLLM + _RTLLM_V1,
        2,
        "its testbench uses break, which Icarus 12 lacks",
        testbench={
            r"initial begin(?=\s*repeat \(17\))": "initial begin : filling",
            r"\bbreak;": "disable filling;",
        },
    ),
    Erratum(
        "clkgenerator",
        _RTLLM,
        2,
        "its testbench reads the clock at the very moments at which it changes",
        testbench={r"(?m)^(\s*)#5;": r"\1#2;", r"res = res \+ 1;": r"\g<0> #3;"},
    ),
    Erratum(
        "ring_counter",
        _RTLLM,
        2,
        "its testbench does not compile, and would pass whatever it found",
        testbench={
            r"reg \[7:0\] data \[0:9\] = \{.*\};": (
                "reg [7:0] data [0:9]; integer errors = 0;\n"
                "initial for (int n = 0; n < 10; n++) data[n] = n ? 1 << (n - 1) % 8 : 1;"
            ),
            r'\$display\("Failed at': r"errors++; \g<0>",
            r"if \(i == 9\)": "#1 if (i == 10 && errors == 0)",
        },
    ),
    Erratum(
        "LFSR",
        _RTLLM,
        3,
        "its testbench wires the ports by position, in another order than its description gives",
        testbench={r"DUT\(out_tb,clk_tb,rst_tb\)": "DUT(.out(out_tb), .clk(clk_tb), .rst(rst_tb))"},
    ),
    Erratum(
        "freq_divbyeven",
        _RTLLM,
        3,
        "its description asks for the name freq_diveven, which its testbench does not use, and "
        "does not give NUM_DIV",
        addition="NUM_DIV is 6 by default.",
        testbench=_FREQ_DIVEVEN,
        reference=_FREQ_DIVEVEN,
        module="freq_diveven",
    ),
    Erratum(
        "freq_divbyodd",
        _RTLLM,
        3,
        "its test needs a phase of the output that its description does not give",
        addition="clk_div1 and clk_div2 are 1 in reset. At its own edge of the clock, each becomes "
        "1 if its counter is below NUM_DIV / 2, rounded down, and 0 otherwise.",
    ),
    Erratum(
        "freq_divbyfrac",
        _RTLLM,
        3,
        "its test needs one waveform, which its description does not give",
        addition="The counter and both intermediate clocks are 0 in reset. At a rising edge, the "
        "first becomes 1 if the counter is 0 or 4. At a falling edge, the second becomes 1 if the "
        "counter is 1 or 4. At their other edges they become 0.",
    ),
    Erratum(
        "barrel_shifter",
        _RTLLM,
        3,
        "its description speaks of rotating and gives no direction, and its test shifts right",
        addition="It shifts to the right and fills with zeros. It does not rotate.",
    ),
    Erratum(
        "pulse_detect",
        _RTLLM + _RTLLM_V1,
        3,
        "its description sets data_out in the clocked block, a cycle later than its test needs",
        addition="data_out is not a register: it is 1 while the last 0 of a pulse is on data_in.",
    ),
    Erratum(
        "serial2parallel",
        _RTLLM + _RTLLM_V1,
        3,
        "its test waits for ever unless the output comes a cycle later than its description says",
        addition="The outputs are set at the clock edge after the one that takes the eighth bit, "
        "and that edge takes no bit. A cycle in which din_valid is 0 starts the count again.",
    ),
    _drives_only_x(
        "fixed_point_adder",
        "if (i % 10 == 0) b[N-2:0] = a[N-2:0];",
        "b[N-1]",
        "Each number is a sign bit and an absolute value. If the signs differ, the result has the "
        "sign of the operand whose absolute value is larger, and a result of zero is positive.",
    ),
    # With a smaller a, its description and its reference both depart from arithmetic.
    _drives_only_x(
        "fixed_point_substractor",
        "if (a[N-2:0] < b[N-2:0]) {a, b} = {b, a};",
        "!b[N-1]",
        "Each number is a sign bit and an absolute value.",
    ),
    Erratum(
        "div_16bit",
        _RTLLM_V1,
        3,
        "its testbench declares expected_result twice",
        testbench={r"(?s)reg \[15:0\] expected_result;(?=.*reg \[15:0\] expected_result;)": ""},
    ),
    Erratum(
        "pe",
        _RTLLM_V1,
        3,
        "its reference declares c twice, which does not keep a right design from passing",
        reference={r"reg \[31:0\] c;": "", r"output \[31:0\] c": "output reg [31:0] c"},
    ),
    Erratum(
        "least_common_multiple",
        _CHIPBENCH,
        3,
        "its reference drives lcm_out with z, which its testbench takes for a mismatch",
        testbench=_ANY_RESULT,
        reference=_ANY_RESULT,
    ),
    Erratum(
        "cpu_top",
        _CHIPBENCH,
        3,
        "its testbench has an assignment pattern, which Icarus 12 lacks",
        testbench={r"initial stats1 = '\{default:0\};": ""},
    ),
]
