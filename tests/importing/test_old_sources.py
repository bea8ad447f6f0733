"""Encodings, keywords as names, data files, modules of one name, and what is left out."""

import pickle

import pytest

from pytest_rtlbench import load_suite
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.left_out import LeftOut, LeftOutError, left_out_lines

GATE = "module gate(input a, output y);\n  assign y = ~a;\nendmodule\n"
# In GBK, the second byte of this character is a backslash.
HEADER = "`define ONE 1 // 乗\n`define TWO 2\n"
GBK = {
    "rtl/gate.v": f'// 反相器\n`include "../inc/./h.vh"\n{GATE.replace("~a", "`TWO")}'.encode(
        "gbk"
    ),
    "inc/h.vh": HEADER.encode("gbk"),
    "rtl/new.v": "// é\n" + GATE.replace("gate", "newer"),
}


def test_a_file_that_is_not_utf8_is_read_in_the_named_encoding(find):
    found = find(GBK, encoding="gbk")
    assert "反相器" in found.draft("gate").code and "// é" in found.draft("newer").code
    assert found.draft("gate").files("")["include/inc/h.vh"] == HEADER.encode()


@pytest.mark.parametrize(
    ("encoding", "reason"), [(None, "not UTF-8: give --encoding"), ("ascii", "nor ascii")]
)
def test_no_garbled_text_is_written(find, encoding, reason):
    found = find(GBK | {"wide.v": GATE.encode("utf-16")}, encoding=encoding)
    assert list(found.jobs) == ["newer"] and sorted(found.left_out) == ["gate", "wide.v"]
    assert all(reason in each.reason for each in found.left_out.values())
    assert "gate.v" in found.left_out["gate"].detail and "h.vh" in found.left_out["gate"].detail


@pytest.mark.parametrize("encoding", ["gbkk", "base64", ""])
def test_an_unknown_encoding_is_refused(find, encoding):
    with pytest.raises(RtlbenchError, match="is no known encoding"):
        find({"gate.v": GATE}, encoding=encoding)


OLD = {
    "leaf.v": 'module leaf(byte, do);\n`include "ports.vh"\n  wire byte_ = ~byte;\n'
    "  assign do = byte_;  // byte\nendmodule\n",
    "ports.vh": "input byte; output do;\n",
    "old.v": "module old(input bit, output y);\n  leaf u(.byte(bit), .do(y));\nendmodule\n",
    "modern.v": "module modern(input bit a, output logic y);\n"
    "  leaf u(.\\byte (a), .\\do (y));\nendmodule\n",
    "leaf_tb.v": "module leaf_tb; reg a; leaf u(.byte(a)); wire y = u.do; endmodule\n",
}


def test_a_keyword_as_a_name_gets_one_new_name_in_every_file(find):
    found = find(OLD)
    assert "assign do_ = byte_;  // byte" in found.draft("leaf").code
    assert found.draft("leaf").verilog["include/ports.vh"] == "input byte__; output do_;\n"
    assert ".byte__(bit_), .do_(y)" in found.draft("old").code
    assert "bit a, output logic y);\n  leaf u(.byte__ (a), .do_ (y))" in found.draft("modern").code
    (own,) = found.jobs["leaf"].own_tests.values()
    assert ".byte__(a)); wire y = u.do_;" in own.verilog["test/leaf_tb.v"]


def test_keywords_that_a_directive_frees_are_renamed_too(find):
    text = f'`begin_keywords "1364-2005"\n{GATE.replace("y", "final")}`end_keywords\n'
    assert "output final_" in find({"gate.v": text}).draft("gate").code


def rom(path, parameters="", condition="1"):
    return f"""module rom #(parameter P = 0{parameters}) (input [1:0] a, output [7:0] y);
  reg [7:0] words [0:3];
  initial if ({condition}) $readmemh({path}, words);
  assign y = words[a];
endmodule
"""


WORDS = "12 34 56 78\n"


@pytest.mark.parametrize(
    ("text", "place", "name"),
    [
        (rom('"a.hex"'), "rtl/a.hex", "a.hex"),
        (rom('"./data/a.hex"'), "data/a.hex", "data/a.hex"),
        (rom("F", ', F = "../data/a.hex"'), "data/a.hex", "data/a.hex"),
        (rom('{D, "/a.hex"}', ', D = "../data"'), "data/a.hex", "data/a.hex"),
        (rom('{D, "a.hex"}', ', D = "/home/me/"'), "sim/a.hex", "a.hex"),
        (rom(r'"C:\\work\\a.hex"'), "sim/a.hex", "a.hex"),
        ('`define F "a.v"\n' + rom("`F", condition="P"), "sim/a.v", "a.v.mem"),
        (rom('"a.hex"', ", parameter N"), "rtl/a.hex", "a.hex"),
    ],
)
def test_a_data_file_is_found_and_given(find, text, place, name):
    draft = find({"rtl/rom.sv": text, place: WORDS, "far/away/a.hex": "0"}).draft("rom")
    assert draft.data == {name: WORDS.encode()} and draft.settings.given == (name,)
    assert not any(way_out in draft.code for way_out in ("..", "/home", "C:"))


def test_a_data_file_must_be_there_only_if_it_is_read(find):
    left_out = find({"rom.v": rom('"a.hex"'), "gate.v": GATE}).left_out["rom"]
    assert "data file" in left_out.reason and left_out.detail == "a.hex"
    assert find({"rom.v": rom("F", ', F = "none"', 'F != "none"')}).draft("rom").data == {}
    untaken = rom('"a.hex"').replace("initial if (1)", "if (P) initial")
    assert find({"rom.v": untaken}).draft("rom").data == {}


def test_a_testbenchs_data_joins_the_designs(find):
    bench = 'module rom_tb; rom u(); reg m[0:3]; initial $readmemh("b.hex", m); endmodule'
    files = {"rom.v": rom('"a.hex"'), "a.hex": WORDS, "tb/rom_tb.v": bench, "tb/b.hex": "1"}
    (own,) = find(files).jobs["rom"].own_tests.values()
    assert sorted(own.data) == ["a.hex", "b.hex"] and own.settings.given == ("a.hex",)


def test_an_old_design_with_a_rom_becomes_a_problem_that_a_model_can_pass(project, usual_cache):
    top = "module top(input [1:0] bit, output [7:0] byte);\n"
    top += '  rom #(.F("../data/a.hex")) u(bit, byte);'
    project.write("repo/rtl/top.v", f"{top}\nendmodule\n")
    project.write("repo/lib/rom.v", rom("F", ', F = ""', 'F != ""'))
    project.write("repo/data/a.hex", WORDS)
    ran = project.rtlbench("import", "repo", "--out=out", "--module=top")
    assert ran.status == 0, ran.text
    suite = load_suite("imported", config=project / "out/benchmarks.yaml")
    answer = """module top(input [1:0] bit_, output [7:0] byte_);
  reg [7:0] m [0:3]; initial $readmemh("data/a.hex", m); assign byte_ = m[bit_];
endmodule"""
    assert suite.check("top", answer).passed
    assert suite.check("top", answer.replace("m[bit_]", "m[0]")).verdict == "mismatch"


def test_modules_of_one_name_become_problems_with_their_own_submodules(find):
    top = "module top(input a, output y);\n  gate u(a, y); // {}\nendmodule\n".format
    files = {"top.v": top(0), "gate.v": GATE, "copy/gate.v": GATE}
    for number, folder in enumerate(["v2/rtl", "v2/sim"], 1):
        files |= {f"{folder}/top.v": top(number), f"{folder}/gate.v": f"// {folder}\n{GATE}"}
    found = find(files)
    assert list(found.jobs) == ["gate", "gate-v2", "gate-v2-sim", "top", "top-v2", "top-v2-sim"]
    assert [job.draft.name for job in found.jobs.values()] == list(found.jobs)
    assert "v2/sim" in found.draft("top-v2-sim").verilog["given/gate.v"]
    assert list(find({}, modules=["top-v2", "gate"]).jobs)[2:] == ["gate-v2-sim", "top-v2"]


def test_what_the_sources_lack_is_noted_and_leaves_nothing_out(find):
    top = "module top(input a); import lost::*; gate u(); initial std::randomize(a); endmodule"
    gate = GATE.replace("assign y = ~a", "vendor_cell c(a, y)")
    assert find({"top.sv": top, "gate.v": gate}).draft("top").missing == ("lost", "vendor_cell")


def test_the_report_groups_by_reason():
    error = pickle.loads(pickle.dumps(LeftOutError("rare", "two\n lines")))
    left_out = [LeftOut.of("c", error), LeftOut("b", "usual", "x" * 400), LeftOut("a", "usual")]
    assert list(left_out_lines(left_out)) == [
        "\nLeft out:",
        "  usual (2)",
        "    a",
        f"    b: {'x' * 300}...",
        "  rare (1)",
        "    c: two lines",
    ]
