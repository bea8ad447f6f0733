"""What a text defines at its top level."""

import pytest

from pytest_rtlbench.verilog.definitions import (
    definitions,
    instance_names,
    names_of_member,
    names_outside_modules,
    only_what_is_used,
    reached,
    top_level,
)
from pytest_rtlbench.verilog.files import defined_names
from pytest_rtlbench.verilog.modules import modules
from pytest_rtlbench.verilog.parser import parse

PRIMITIVE = "primitive u(output y, input a); table 0 : 1; endtable endprimitive"


def test_each_definition_has_its_name_and_its_place():
    parts = [
        ("m", False, "(* keep *) module m; module inner; endmodule endmodule"),
        ("i", False, "interface i; endinterface"),
        ("g", False, "program g; endprogram"),
        ("p", True, "package p; endpackage : p"),
        ("u", False, PRIMITIVE),
    ]
    source = "\n// é\nwire w;\n".join(text for _, _, text in parts)
    found = [(d.name, d.is_package, source[d.start : d.end]) for d in definitions(source)]
    assert found == parts


@pytest.mark.parametrize(
    ("source", "offered", "outside"),
    [
        ("module m; wire w; localparam P = 1; endmodule", "m", ""),
        ("interface i; logic v; endinterface", "i", ""),
        ("program g; endprogram", "", ""),
        (PRIMITIVE, "u", ""),
        ("function int f(int a); endfunction", "f", "f"),
        ("task t; endtask", "t", "t"),
        ("class c; int v; endclass", "c", "c"),
        ("localparam A = 1, B = 2;", "A B", "A B"),
        ("parameter type T = int;", "T", "T"),
        ("typedef struct packed { logic f; } s;", "s", "s"),
        ("typedef enum {A, B} e;", "e A B", "e A B"),
        ("enum {A, B} v;", "", "v A B"),
        ("wire a, b;", "", "a b"),
        ("package p; typedef enum {A} e; int v; task t; endtask endpackage", "p", "e A v t"),
        ("import p::*;", "", ""),
        ("module ; endmodule", "", ""),
    ],
)
def test_names_are_offered_to_other_files_or_stand_outside_modules(source, offered, outside):
    tree = parse(source)
    assert defined_names(source) == names_of_member(tree.root.members[0]) == set(offered.split())
    assert names_outside_modules(source) == set(outside.split())


def test_a_text_is_read_once_for_all_views_and_no_caller_can_change_the_result():
    source = "int v; module read_once; endmodule"
    top_level.cache_clear()
    definitions(source).clear()
    names_outside_modules(source).clear()
    assert definitions(source) == [("read_once", False, 7, 34)]
    assert names_outside_modules(source) == {"v"}
    assert {module.name for module in modules(source)} == defined_names(source) == {"read_once"}
    assert top_level.cache_info().misses == 1


def test_a_text_too_long_to_read_in_this_process_gives_the_same_result():
    source = "int v; module m; n u(); endmodule"
    assert top_level(source + " " * 5000) == top_level(source)


def test_only_instances_of_the_modules_asked_for_are_named():
    source = "module t; dut a(), b(); other c(); if (1) dut #(2) d(); dut (x); endmodule"
    assert instance_names(source, {"dut"}) == {"a", "b", "d"}


def test_names_are_reached_through_code_and_cycles_but_not_comments_or_a_stop():
    texts = {"a": "b // d", "b": "a c", "c": "", "d": ""}
    assert reached("a other", texts) == {"a", "b", "c"}
    assert reached("a", texts, stop_at=["b"]) == {"a"}


DESIGN = """localparam W = 4;
module leaf; endmodule
module unused; endmodule
// cut
module checks; leaf l(); top t(); endmodule
module sized; wire [W:0] w; endmodule
module top; unused u(); endmodule
"""


@pytest.mark.parametrize(
    ("user", "before", "after"),
    [
        ("", "", ""),
        ("top t();", "", ""),
        ("checks c();", "module leaf; endmodule", "module checks; leaf l(); top t(); endmodule"),
        ("wire [W:0] w;", "localparam W = 4;", "// cut"),
        ("sized s();", "localparam W = 4;", "// cut module sized; wire [W:0] w; endmodule"),
    ],
)
def test_a_user_gets_only_what_it_reaches_on_either_side_of_the_cut(user, before, after):
    halves = only_what_is_used(DESIGN, user, "top", "// cut")
    assert [" ".join(half.split()) for half in halves] == [before, after]
