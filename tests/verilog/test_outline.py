"""What a user's file defines, needs and includes."""

import pytest

from pytest_rtlbench.verilog.outline import Member, outline_of


def outline(text, *, before=(), include=(), defines=None):
    return outline_of(text, "own.sv", before, include, defines or {})


def test_each_member_has_its_kind_names_place_needs_and_words():
    module = "module m(input a); import p::*; leaf u(q::K); endmodule"
    found = outline(f"{module};/* é */ typedef enum {{A}} e;")
    end = len(module)
    assert found.members == [
        Member("Module", {"m"}, (0, end), {"p", "leaf", "q"}, {*"mapuqK", "leaf"}, True),
        Member("Typedef", {"e", "A"}, (end + 9, end + 28), set(), {"e", "A"}, False),
    ]
    assert (found.includes, found.errors) == ({}, [])


@pytest.mark.parametrize(
    ("ports", "has"), [("", False), ("()", False), ("(a)", True), ("(.*)", True)]
)
def test_an_empty_list_of_ports_is_no_ports(ports, has):
    assert outline(f"module m{ports}; endmodule").members[0].has_ports is has


def test_a_member_that_an_include_or_a_macro_brings_has_no_place(tmp_path):
    header = tmp_path.resolve() / "types.svh"
    header.write_text("typedef int word;\n`define MAKE module made; endmodule\n")
    found = outline('`include "types.svh"\n`MAKE\n', include=[str(header.parent)])
    assert [(each.names, each.span) for each in found.members] == [
        ({"word"}, None),
        ({"made"}, None),
    ]
    assert found.includes == {"types.svh": str(header)}


def test_macros_come_from_the_defines_and_from_earlier_files(tmp_path):
    (tmp_path / "macros.svh").write_text("`define FIRST one\n")
    text, before = "module m; `FIRST a(); `SECOND b(); endmodule", [str(tmp_path / "macros.svh")]
    (module,) = outline(text, before=before, defines={"SECOND": "two"}).members
    assert module.needs == {"one", "two"}


def test_a_missing_include_is_an_error_at_its_line():
    found = outline('\n`include "missing.svh"\n')
    assert found.includes == {}
    assert list(map(str, found.errors)) == [
        "own.sv:2: error: 'missing.svh': No such file or directory"
    ]
