"""Sources, includes and defines from Bender.yml and FuseSoC cores."""

import subprocess

import pytest

from pytest_rtlbench.errors import RtlbenchError


def module(name, body="assign y = a;"):
    return f"module {name}(input a, output y);\n{body}\nendmodule\n"


def bender(name, rest):
    return f"package: {{name: {name}}}\n{rest}\n"


CHIP = {
    "chip/Bender.yml": bender(
        "chip",
        """dependencies:
  Cells: {git: "https://example.com/cells.git", version: 1.0}
  absent: "0.2"
  board: {git: "https://example.com/board.git", rev: main, target: fpga}
export_include_dirs: [right]
sources:
  - defines: {WIDTH: 4, FAST: ~, UNUSED: 1, SLOW: {target: asic, value: 1}}
    files:
      - target: all(RTL, not(any(fpga, gate)))
        files: [src/t*.sv]
  - {target: fpga, files: [src/pad.sv]}
  - src/old.vhd
  - target: chip_test
    defines: {FAST: 0}
    files: [test/top_tb.sv, test/leaf.sv, test/gone.sv]""",
    ),
    "chip/src/top.sv": '`include "w.svh"\n'
    + module("top", "// `WIDTH `FAST `SLOW\n`ifdef TARGET_SIMULATION\nleaf u(a, y);\n`endif"),
    "chip/src/pad.sv": module("pad"),
    "chip/right/w.svh": "// right\n",
    "chip/src/near/w.svh": "// wrong\n",
    "chip/test/top_tb.sv": "module top_tb; top dut(); endmodule\n",
    "chip/test/leaf.sv": module("leaf", "// a stand-in"),
}


def cells(folder):
    return {
        f"{folder}/Bender.yml": bender("cells", "sources: [leaf.sv]"),
        f"{folder}/leaf.sv": module("leaf", f"// from {folder}"),
    }


def test_bender_gives_files_includes_defines_and_tests(find):
    found = find(CHIP | cells("chip/.bender/git/checkouts/cells-0123abcd"), "chip/Bender.yml")
    assert list(found.jobs) == ["top"] and not found.left_out
    draft = found.draft("top")
    assert draft.settings.defines == {"WIDTH": "4", "FAST": "1", "TARGET_SIMULATION": "1"}
    assert draft.verilog["include/w.svh"] == "// right\n"
    assert "checkouts" in draft.verilog["given/leaf.sv"]
    assert [name.rpartition("/")[2] for name in found.jobs["top"].own_tests] == ["top_tb.sv"]
    assert found.listing.lacking == ["absent"]
    assert set(found.listing.ignored) == {"src/old.vhd (not Verilog)", "test/gone.sv (not there)"}


def test_a_define_chooses_a_target_and_wins_over_the_manifest(find):
    found = find(CHIP, "chip/Bender.yml", defines=["TARGET_FPGA", "WIDTH=8"])
    assert list(found.jobs) == ["pad"] and found.draft("pad").settings.defines["WIDTH"] == "8"


@pytest.mark.parametrize(
    ("files", "more"),
    [
        ({"chip/Bender.local": "overrides: {cells: {path: ../lib}}"}, []),
        ({"chip/Bender.lock": "packages: {cells: {source: {Path: ../lib}}}"}, []),
        ({"chip/Bender.yml": CHIP["chip/Bender.yml"].replace("version: 1.0", "path: ../lib")}, []),
        ({}, ["lib"]),
        ({}, ["lib/Bender.yml"]),
    ],
)
def test_a_dependency_at_hand_is_a_library(find, files, more):
    stale = cells("chip/.bender/git/checkouts/cells-0123abcd")
    found = find(CHIP | stale | cells("lib") | files, *more, "chip/Bender.yml")
    assert list(found.jobs) == ["top"] and "from lib" in found.draft("top").verilog["given/leaf.sv"]


def test_a_folder_takes_its_manifests_settings_and_keeps_all_its_modules(find):
    found = find(CHIP, "chip")
    assert list(found.jobs) == ["leaf", "pad", "top"]
    assert found.draft("top").verilog["include/w.svh"] == "// right\n"
    assert (found.draft("top").settings.macros["WIDTH"], found.draft("pad").settings.macros) == (
        "4",
        {},
    )
    found = find({"chip/Bender.yml": "sources: ["}, "chip")
    assert "top" in found.jobs and "not valid YAML" in found.listing.ignored[0]


def test_a_manifest_in_a_clone_leads_to_nothing_outside_it(find, tmp_path):
    manifest = f"""dependencies: {{cells: {{path: {tmp_path}/lib}}}}
export_include_dirs: [{tmp_path}/lib]
sources: [{tmp_path}/lib/leaf.sv, {{external_flists: [more.f]}}]"""
    files = {
        "repo/Bender.yml": bender("chip", manifest),
        "repo/more.f": f"-v {tmp_path}/lib/leaf.sv +incdir+{tmp_path}/lib",
        "repo/top.sv": module("top", "leaf u(a, y);"),
        "repo/rom.sv": module("rom", f'reg m[2]; initial $readmemb("{tmp_path}/lib/leaf.sv", m);'),
    }
    assert "given/leaf.sv" in find(files | cells("lib"), "repo").draft("top").verilog
    git = ["git", "-C", tmp_path / "repo", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *step], check=True)
    found = find({}, f"file://{tmp_path}/repo")
    assert found.draft("top").missing == ("leaf",) and list(found.left_out) == ["rom"]
    assert (found.listing.include, found.listing.library) == ([], [])


CORE = """CAPI=2:
name: us:lib:top:1.0
filesets:
  rtl:
    file_type: verilogSource-2005
    files:
      - inc/deep/w.vh: {is_include_file: true, include_path: inc}
      - "!tool_vivado ? (fast? (top.v))"
      - tool_vivado? (pad.v)
      - pins.xdc: {file_type: xdc}
    depend: [">=us:lib:cells:1.2", "tool_vivado? (vendor)", old-1.0]
  tb: {files: [top_tb.v, gone.v], file_type: verilogSource}
targets:
  default: &usual
    filesets: [rtl]
    flags: {fast: true}
    parameters: [WIDTH=4, FAST, OPTION, DEPTH, THEIRS=true]
  sim:
    <<: *usual
    filesets_append: [tb]
parameters:
  WIDTH: {datatype: int, paramtype: vlogdefine, default: 2}
  FAST: {datatype: bool, paramtype: vlogdefine, default: true}
  OPTION: {datatype: bool, paramtype: vlogdefine}
  DEPTH: {datatype: int, paramtype: vlogparam, default: 2}
"""


def test_a_core_gives_its_default_target_and_the_cores_that_it_depends_on(find):
    files = {
        "top/top.core": CORE,
        "top/top.v": '`include "deep/w.vh"\n' + module("top", "leaf u(a, y);"),
        "top/inc/deep/w.vh": "// WIDTH FAST OPTION DEPTH THEIRS\n",
        "top/pad.v": module("pad"),
        "top/top_tb.v": "module top_tb; top dut(); endmodule\n",
        "top/ip/cells.core": "CAPI=2:\nname: us:lib:cells:1.3\nfilesets: {all: {files: [leaf.v]}}\n"
        "parameters: {THEIRS: {datatype: bool, paramtype: vlogdefine}}",
        "top/ip/leaf.v": module("leaf"),
    }
    found = find(files, "top/top.core")
    assert list(found.jobs) == ["top"] and len(found.jobs["top"].own_tests) == 1
    assert found.draft("top").settings.defines == {"WIDTH": "4", "FAST": "1", "THEIRS": "1"}
    assert sorted(found.draft("top").verilog) == ["given/leaf.v", "include/deep/w.vh", "top.v"]
    assert (found.listing.lacking, found.listing.ignored) == (["::old"], ["gone.v (not there)"])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Bender.yml", "sources: [a.v]", "missing required field `package`"),
        ("Bender.yml", bender("a", "sources: [{target: 'all(a b)'}]"), "the target 'all"),
        ("Bender.yml", bender("a", "sources: [{target: 'not(a, b)'}]"), "the target 'not"),
        ("Bender.yml", bender("a", "sources: &all [{files: *all}]"), "contains itself"),
        ("a.core", "CAPI=1\n[main]\n", "does not start with CAPI=2"),
        ("a.core", CORE.replace("[rtl]", "[rtx]"), "no fileset named rtx"),
        ("a.core", CORE.replace("(pad.v)", "pad.v"), "expected FLAG"),
    ],
)
def test_a_damaged_manifest_is_a_clear_error(find, name, text, words):
    with pytest.raises(RtlbenchError, match=words):
        find({name: text}, name)
