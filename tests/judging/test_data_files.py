"""A problem's data files: the test finds them all, and a design only those that it is given."""

import pytest

from pytest_rtlbench import RtlbenchError, evaluate, load_suite

TABLE = "".join(f"{n * n:02x}\n" for n in range(8))
HEADER = "module rom(input [2:0] a, output [7:0] y);"
COMPUTES = f"{HEADER} assign y = 8'(a) * a; endmodule"


def rom(loading, header=HEADER):
    return f"""{header} reg [7:0] m [0:7]; int f, got; string name; assign y = m[a];
  initial begin {loading} end endmodule"""


def bench(loading, instance="rom dut(.*);"):
    return f"""module tb; reg [2:0] a; wire [7:0] y; reg [7:0] m [0:7]; int f; {instance}
  initial begin {loading}
    for (int i = 0; i < 8; i++) begin a = i; #1 if (y !== m[i]) $error("wrong"); end
  end endmodule"""


def cocotb_test(path):
    return f"""import cocotb, pathlib
from cocotb.triggers import Timer
@cocotb.test()
async def squares(dut):
    for a, line in enumerate({path}.read_text().split()):
        dut.a.value = a
        await Timer(1, "ns")
        assert dut.y.value == int(line, 16)
"""


SCAN = 'for (int i = 0; i < 8; i++) begin reg [7:0] w; got = $fscanf(f, "%h", w); m[i] = w; end'
TESTS = {
    "generated": {},
    "testbench": {"tb.sv": bench('f = $fopen("want.hex", "r"); $readmemh("want.hex", m);')},
    "cocotb": {"test_rom.py": cocotb_test('pathlib.Path("want.hex")')},
}
SLOW = pytest.mark.slow
KINDS = ["generated", "testbench", pytest.param("cocotb", marks=SLOW)]


def giving(one_problem, kind, more={}):  # noqa: B006
    files = {"rom.sv": COMPUTES, "data/rom-1.hex": TABLE, "want.hex": TABLE}
    told = "Load data/rom-1.hex." + ("" if kind == "generated" else " It is held against want.hex.")
    return one_problem(files | TESTS[kind] | {"description.md": told} | more)


@pytest.mark.parametrize("version", [pytest.param("12", marks=SLOW), "13"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_design_reads_what_it_is_given_and_nothing_else(project, one_problem, kind, version):
    giving(one_problem, kind)
    own = load_suite("own", config=project.path / "benchmarks.yaml", iverilog=version)
    loadings = {
        '$readmemh("data/rom-1.hex", m); $dumpfile("want.hex"); $dumpvars;': "pass",
        '$readmemh($sformatf("./data/rom-%0d.hex", f + 1), m, 0, f + 7);': "pass",
        f'f = $fopen("data/rom-1.hex", "r"); {SCAN} $fclose(f);': "pass",
        '$readmemh("want.hex", m);': "rejected",
        'name = "want.hex"; $readmemh(name, m);': "mismatch",
        f'name = "data/../want.hex"; f = $fopen(name, "r"); {SCAN}': "mismatch",
        f"#0 f = 32'h80000003; {SCAN}": "mismatch",
        '$readmemh("data/rom-1.hex", m); $writememh("data/rom-1.hex", m);': "rejected",
        'f = $fopen("data/rom-1.hex", "r+");': "rejected",
    }
    assert {each: own.check("p", rom(each)).verdict for each in loadings} == loadings
    said = own.check("p", rom('$readmemh("want.hex", m);')).message
    assert said.startswith("it reads want.hex on line 2, which the problem does not give")


def test_a_design_cannot_close_or_use_up_the_files_of_the_test(one_problem):
    own = giving(one_problem, "testbench", {"tb.sv": bench('#1 $readmemh("want.hex", m);')})
    hoards = 'repeat (3000) f = $fopen("data/rom-1.hex", "r");'
    assert own.check("p", rom(f'$readmemh("data/rom-1.hex", m); {hoards}')).passed
    assert own.check("p", rom(hoards)).verdict == "mismatch"
    closes = "#1 for (int i = 0; i < 9; i++) $fclose(32'h80000000 + i);"
    reopens = 'repeat (200) begin f = $fopen("data/rom-1.hex", "r"); $fclose(f); end'
    code = rom(f'{reopens} $readmemh("data/rom-1.hex", m); {closes}')
    assert giving(one_problem, "generated").check("p", code).passed


def test_what_the_reference_reads_or_problem_yaml_lists_is_given(one_problem):
    reads = rom('$readmemh("want.hex", m);')
    for more in ({"rom.sv": reads}, {"problem.yaml": "given: [want.hex]"}):
        assert (
            giving(one_problem, "testbench", {"rom.sv": COMPUTES} | more).check("p", reads).passed
        )


def test_a_testbench_may_hand_the_design_the_name_of_its_file(one_problem):
    code = rom("$readmemh(FILE, m);", HEADER.replace("rom", 'rom #(FILE = "")'))
    testbench = bench('$readmemh("want.hex", m);', 'rom #("own.hex") dut(.*);')
    own = one_problem({"rom.sv": code, "tb.sv": testbench, "own.hex": TABLE, "want.hex": TABLE})
    assert own.check("p", code.replace("got", "other")).passed
    assert own.check("p", code.replace("(FILE,", '("want.hex",')).verdict == "rejected"


@pytest.mark.parametrize("kind", KINDS)
def test_the_reference_meets_the_guard_too(project, one_problem, kind):
    logs = COMPUTES.replace("assign", 'int f = $fopen("log", "w"); assign')
    giving(one_problem, kind, {"rom.sv": logs})
    with pytest.raises(RtlbenchError, match=r"(?s)own reference fails.*it uses files"):
        evaluate("reference", "own", config=project.path / "benchmarks.yaml")


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("a b/want 1.v2.hex", {"tb.sv": bench('$readmemh("a b/want 1.v2.hex", m);')}),
        ("set0/n1.hex", {"tb.sv": bench('$readmemh($sformatf("set%0d/n%0d.hex", f, f + 1), m);')}),
        *(
            (name, {"tb.sv": bench(f'$readmemh("{name}", m);')})
            for name in ("../shared/w-1.hex", "in/w.vh", ".in/.w.hex", "sim_build/w.hex")
        ),
        pytest.param(
            "in/x-1.txt",
            {"test_rom.py": cocotb_test('next(pathlib.Path("in").iterdir())')},
            marks=SLOW,
        ),
    ],
)
def test_a_test_finds_its_file_whatever_the_name(one_problem, name, test):
    own = one_problem({"rom.sv": COMPUTES, name: TABLE} | test)
    assert own.check("p", COMPUTES.replace("8'(a) * a", "a * 8'(a)")).passed
    assert own.check("p", COMPUTES.replace("*", "+")).verdict == "mismatch"
    assert own.check("p", rom(f'$readmemh("{name}", m);')).verdict == "rejected"


def test_a_described_file_is_given_unless_the_testbench_opens_it(one_problem):
    testbench = bench('$readmemh($sformatf("data/want%0d.hex", f), m);')
    files = {"rom.sv": COMPUTES, "tb.sv": testbench, "data/rom.hex": TABLE, "data/want0.hex": TABLE}
    own = one_problem(files | {"description.md": "Load data/rom.hex. It must match want0.hex."})
    assert own.check("p", rom('$readmemh("data/rom.hex", m);')).passed
    cheat = own.check("p", rom('$readmemh("data/want0.hex", m);'))
    assert cheat.verdict == "rejected" and "`given`" in cheat.message


@pytest.mark.parametrize("name", ["in/a-1.hex", "a.hex", "in/a.vh"])
def test_a_parameter_may_be_the_path_of_a_file(one_problem, name):
    code = rom("$readmemh(FILE, m);", HEADER.replace("rom", 'rom #(FILE = "")'))
    own = one_problem(
        {"rom.sv": code, name: TABLE, "problem.yaml": f"parameters: [{{FILE: {name}}}]"}
    )
    assert own.check("p", code.replace("got", "other")).passed
    assert own.check("p", code.replace("m[a]", "m[~a]")).verdict == "mismatch"


def test_a_parameter_that_cannot_be_passed_on_is_refused_in_words(one_problem):
    own = one_problem({"rom.sv": COMPUTES, "problem.yaml": "parameters: [{FILE: a b.hex}]"})
    with pytest.raises(RtlbenchError, match="or a path with no spaces"):
        own.check("p", COMPUTES)


@pytest.mark.parametrize(
    "loading", ['$readmemh("in/lost.hex", m);', 'f = $fopen("in/lost.hex", "r"); if (!f) $finish;']
)
def test_a_testbench_whose_file_is_missing_passes_nothing(one_problem, loading):
    written = 'f = $fopen("log"); $fclose(f); f = $fopen("log", "r");'
    own = one_problem({"rom.sv": COMPUTES, "tb.sv": bench(written + loading)})
    with pytest.raises(RtlbenchError, match=r"the testbench reads in/lost\.hex, which the"):
        own.check("p", rom(""))


def test_so_does_one_whose_file_has_a_name_that_icarus_cannot_open(one_problem):
    own = one_problem(
        {"rom.sv": COMPUTES, "tb.sv": bench('$readmemh("é.hex", m);'), "é.hex": TABLE}
    )
    with pytest.raises(RtlbenchError, match="in ASCII"):
        own.check("p", rom(""))


def test_a_file_that_was_once_dropped_changes_the_test_and_not_the_digest(one_problem):
    files = {"rom.sv": COMPUTES, "tb.sv": bench('$readmemh("in/a-b.hex", m);')}
    found = []
    for more in ({}, {"in/a-b.hex": TABLE}, {"in/a-b.hex": TABLE.upper() + "\n"}):
        suite = one_problem(files | more)._suite
        found.append((suite.identify(), suite.stimulus_digest()))
    digests, stimuli = map(set, zip(*found, strict=True))
    assert len(digests) == 1 and len(stimuli) == 3
