"""Which file an include means, and writing it out."""

import pytest

from pytest_rtlbench.records import File, Origin
from pytest_rtlbench.verilog.includes import includes_in, meant_file, with_new_names, written_out


def joined(files, includes):
    known = {name: File(name, text) for name, text in includes.items()}
    return written_out([File(*each) for each in files.items()], lambda _, spelt: known.get(spelt))


def test_an_include_in_a_comment_is_none():
    text = '`include "a.vh"\n// `include "b.vh"\n/* `include "c.vh" */ `include"d/e.vh"'
    assert [found[1] for found in includes_in(text)] == ["a.vh", "d/e.vh"]
    assert includes_in("wire include;") == []


@pytest.mark.parametrize(
    ("includer", "spelt", "meant"),
    [
        ("rtl/top.v", "d.vh", "rtl/d.vh"),
        ("rtl/sub/top.v", "../d.vh", "rtl/d.vh"),
        ("top.v", "d.vh", "old/d.vh"),
        ("top.v", "inc/d.vh", "lib/inc/d.vh"),
        ("top.v", "elsewhere/d.vh", "old/d.vh"),
        ("top.v", "e.vh", None),
    ],
)
def test_the_file_beside_the_includer_wins_and_then_the_longest_ending(includer, spelt, meant):
    assert meant_file(includer, spelt, ["old/d.vh", "lib/inc/d.vh", "rtl/d.vh"]) == meant


def test_only_known_files_get_their_new_names():
    file = File("rtl/top.v", '`include "a.vh"\n`include "other.vh"\n`include "b.vh" // b.vh')
    renamed = with_new_names(file, {"rtl/a.vh": "the_first.vh", "inc/b.vh": "2.vh"})
    assert renamed == '`include "the_first.vh"\n`include "other.vh"\n`include "2.vh" // b.vh'


def test_each_stretch_of_the_joined_text_has_its_origin():
    text, origins = joined({"a.v": 'a1\n`include "i"\na3', "b.v": "b1"}, {"i": "i1\ni2"})
    assert text.split("\n") == ["a1", "", "i1", "i2", "", "a3", "b1"]
    assert origins == (
        Origin(1, "a.v", 1),
        Origin(3, "i", 1),
        Origin(5, "a.v", 2),
        Origin(7, "b.v", 1),
    )


def test_an_unknown_include_stays_in_the_text():
    assert joined({"a.v": '`include "i"'}, {}) == ('`include "i"', (Origin(1, "a.v", 1),))


def test_a_file_may_be_included_twice_but_not_inside_itself():
    includes = {"i": 'i `include "j"', "j": 'j `include "i"'}
    text, _ = joined({"a.v": '`include "i" `include "i"'}, includes)
    assert text.split() == ["i", "j", "i", "j"]
