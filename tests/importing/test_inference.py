"""What an import reads from a module's text: parameters, handshakes and comments."""

from pathlib import Path

import pytest

from pytest_rtlbench.importing.handshakes import valid_when
from pytest_rtlbench.importing.usages import numbers_in
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.verilog.parameters.search import ParameterSearch
from pytest_rtlbench.verilog.ports import Port, ports_of
from pytest_rtlbench.verilog.prose import prose, words_in

COUNTS = "int c; always @(posedge a[0]) c <= c == {} ? 0 : c + 1; assign y = c;"


@pytest.mark.parametrize(
    ("parameters", "body", "sets"),
    [
        ("W = 8", "assign y = a;", [{}, {"W": 16}]),
        ("W = 0", "assign y = a;", [{"W": 4}, {"W": 8}]),
        ("int W", "assign y = a;", [{"W": 4}, {"W": 8}]),
        ("W = 8, K = W > 8", "assign y = K ? ~a : a;", [{}, {"W": 16}]),
        ("D = 4096", "reg m [D]; assign y = m[a];", [{}, {"D": 16}]),
        ("A = 12", "reg m [2**A]; assign y = m[a];", [{}, {"A": 4}]),
        ('M = "A"', 'assign y = M == "B" ? ~a : a;', [{}, {"M": '"B"'}]),
        ("k::way_t M = k::UP", "assign y = M == k::UP ? ~a : a;", [{}, {"M": "k::DOWN"}]),
        ("F = 0", "initial if (F) $fatal; assign y = F ? ~a : a;", [{}]),
        ("START = 0", "assign y = a + START;", [{}, {"START": 1}]),
        ("type T = logic", "T t; assign t = a, y = t;", [{}, {"T": "logic [4:0]"}]),
        ("N = 868", COUNTS.format("N - 1"), [{}, {"N": 6}]),
        ("HZ = 48e6", COUNTS.format("int'(HZ / 9600)"), [{}, {"HZ": 57623}]),
        # The second set keeps to the first one's block, and each other block gets a set.
        (
            "W = 8, MODE = 2",
            "if (MODE > 1) assign y = a; else if (MODE == 1) assign y = ~a; else assign y = -a;",
            [{}, {"W": 16}, {"MODE": 1}, {"MODE": 0}],
        ),
    ],
)
def test_sets_of_parameters(parameters, body, sets):
    assert ParameterSearch(module(parameters, body), "m").sets() == sets


def module(parameters, body):
    top = "W-1" if "W" in parameters.split() else "7"
    return (
        "package k; typedef enum {UP, DOWN} way_t; endpackage "
        f"module m #({parameters}) (input [{top}:0] a, output [{top}:0] y); {body} endmodule"
    )


def test_a_parameter_that_can_have_no_other_value_is_named():
    search = ParameterSearch(module("N = 3, SPARE = 5", "if (N != 3) $fatal; assign y = a;"), "m")
    assert search.unvaried(search.sets()) == ["N"]


@pytest.mark.parametrize(
    ("parameters", "body", "wanted"),
    [
        # Widening both is a small gain, and leads away from the last block.
        (
            "S = 8, M = 8",
            "reg [S:0] s; reg [M:0] m; if (S == M) assign y = a; "
            "else if (S > M) assign y = s; else assign y = m;",
            lambda each: each.get("M", 8) > each.get("S", 8),
        ),
        (
            "N = 1",
            "reg [N-1:0] r; if (N == 0) assign y = a; else assign y = r;",
            lambda each: each.get("N") == 0,
        ),
        (
            "W = 8, BANKS = 1",
            "if (W / BANKS < 8 || !BANKS) $fatal; assign y = a / BANKS + (BANKS == 1);",
            lambda each: each.get("BANKS") == 2,
        ),
    ],
)
def test_a_set_is_found_that_no_row_of_small_gains_leads_to(parameters, body, wanted):
    assert any(map(wanted, ParameterSearch(module(parameters, body), "m").sets()))


def test_a_value_that_the_modules_own_signals_cannot_hold_is_not_tested():
    body = "logic [3:0] c; always @(posedge a[0]) c <= c == MAX ? 0 : c + 1; assign y = c;"
    search = ParameterSearch(module("MAX = 15", body), "m")
    values = [each["MAX"] for each in [*search.sets()[1:], *search.second_values("MAX", {})]]
    assert values and max(values) < 15


def test_the_codes_of_states_are_the_designs_own():
    body = """parameter IDLE = 0, BUSY = 1; logic s;
    always @(posedge a[0]) case (s) IDLE: s <= BUSY; BUSY: s <= IDLE; endcase assign y = s;"""
    search = ParameterSearch(f"module m(input [7:0] a, output y); {body} endmodule", "m")
    assert search.sets() == [{}] and search.never_set([{}]) == []


def test_parameters_that_could_be_mixed_up_differ_in_some_set():
    search = ParameterSearch(module("X = 2, Y = 2", "assign y = a * X + Y;"), "m")
    sets = [{}, {"X": 4, "Y": 4}]
    assert search.parted(sets) == [{"X": 4}]


def test_the_repositorys_values_come_before_invented_ones():
    source = module("W = 0, type T = logic", "T t; assign t = a, y = t.high;")
    usage = {"W": 12, "T": "struct packed {logic [3:0] high; logic low;}"}
    assert ParameterSearch(source, "m", [usage]).first == usage


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "export PARAM_WIDTH := 12\nDEPTH ?= $(shell nproc)\n"),
        ("Makefile", "ARGS += -GPARAM_WIDTH=12 -Wall\n"),
        ("Makefile", "ARGS += -Ptop.PARAM_WIDTH=12\n"),
        ("test.py", "p = {'PARAM_WIDTH': 12, 'DEPTH': f()}"),
        ("test.py", "p = {}\np['PARAM_WIDTH'] = 12"),
    ],
)
def test_the_numbers_of_a_makefile_or_a_test(name, text):
    assert numbers_in(Path(name), text) == {"PARAM_WIDTH": 12}


@pytest.mark.parametrize(
    ("inputs", "outputs", "rules"),
    [
        ("m_tready", "m_tvalid m_tdata m_tlast s_tready busy", "m_tdata m_tlast"),
        ("ready_i", "valid_o data_o usage_o size_o ready_o", "data_o"),
        ("awready wready", "awvalid awaddr wvalid wdata wstrb", "awaddr wdata wstrb"),
        ("rx_ready", "rx_valid rx_data rx_overrun rx_count", "rx_data"),
        ("rx", "rx_valid rx_errors", ""),
        ("PSEL PENABLE PWRITE", "PRDATA PREADY irq", "PRDATA"),
        ("wb_stb_i wb_dat_i", "wb_dat_o wb_ack_o", "wb_dat_o"),
        ("outReady in_valid in_tag", "outValid outTag", "outTag"),
    ],
)
def test_only_a_payload_waits_for_its_valid_signal(inputs, outputs, rules):
    ports = (
        tuple(
            Port(name, names is inputs, 1 if "valid" in name.lower() else 8, 0)
            for name in names.split()
        )
        for names in (inputs, outputs)
    )
    assert list(valid_when([Interface(*ports)], [])) == rules.split()


@pytest.mark.parametrize(
    ("ports", "rules"),
    [
        ("stream.source m [2]", {"m[*].data": "m[*].valid"}),
        ("output beat_t req_o, input answer_t rsp_i", {"req_o.data": "req_o.valid"}),
        (
            "input s_valid, input [7:0] s_data, output [1:0] m_valid, output [15:0] m_data, "
            "input [1:0] m_ready",
            {"m_data[*]": "m_valid[*]"},
        ),
        # These outputs share their data.
        (
            "input s_valid, input [7:0] s_data, output [1:0] m_valid, output [7:0] m_data, "
            "input [1:0] m_ready",
            {"m_data": "m_valid"},
        ),
    ],
)
def test_the_payload_of_interfaces_structs_and_lanes(ports, rules):
    source = f"""interface stream; logic [7:0] data; logic valid, ready;
    modport source(output data, valid, input ready); endinterface
    typedef struct packed {{logic valid; logic [7:0] data;}} beat_t;
    typedef struct packed {{logic ready;}} answer_t;
    module m({ports}); endmodule"""
    found = ports_of(source, "m", {})
    inputs, outputs = (tuple(p for p in found if p.is_input == way) for way in (True, False))
    assert valid_when([Interface(inputs, outputs)], []) == rules


@pytest.mark.parametrize(
    "comments",
    [
        "// SPDX-License-Identifier: MIT\n\n// Author: A. B. <a@example.com>\n\n/// It counts.",
        "/*\n\nCopyright (c) 2026\n\nDo as you like.\n\nNo warranty.\n\n*/\n/*\n * It counts.\n */",
        "//=======\n// It counts.\n//\n// Copyright 2026\n// All rights reserved.\n//=======",
        "/* verilator lint_off WIDTH */\n// `define DEBUG\n\n// It counts.",
    ],
)
def test_prose_has_no_licence_credit_or_pragma(comments):
    assert prose(comments) == "It counts."


@pytest.mark.parametrize(
    "banner",
    [
        """// Company: The Example Company of Some Place
// Engineer: A. Person
// Create Date: 03/04/2026 10:11:12 AM
// Design Name:
// Module Name: counter
// Target Devices: some large part
// Tool Versions: 2026.1
// Description:
// Dependencies:
// Revision:
// Revision 0.01 - File Created
// Additional Comments:""",
        """// This file was generated by a tool on some day of the year from other files.
// All changes that are made to it by hand will be lost the next time that it runs.""",
        """// Change history:
//   the first version that worked on the board, with many thanks to all who helped
//   a fault in the second state was repaired""",
        "// 2026-01-02 ab made the first version\n// 2026-02-03 cd repaired a fault in the reset",
    ],
)
def test_authors_dates_and_banners_are_no_description(banner):
    assert words_in(prose(banner)) == 0
    assert words_in(prose(f"// It counts up to ten.\n\n{banner}")) == 5


def test_a_description_in_chinese_has_words():
    assert words_in(prose("// 每个时钟周期计数器加一")) == 5
