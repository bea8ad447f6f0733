"""What an import reads from a module's text: parameters, handshakes and comments."""

import pytest

from pytest_rtlbench.importing.handshakes import valid_when
from pytest_rtlbench.importing.parameter_sets import ParameterSearch
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.verilog.comments import prose
from pytest_rtlbench.verilog.ports import Port

COUNTS = "int c; always @(posedge a[0]) c <= c == {} ? 0 : c + 1; assign y = c;"


@pytest.mark.parametrize(
    ("parameters", "body", "sets"),
    [
        ("W = 8", "assign y = a;", [{}]),
        ("W = 0", "assign y = a;", [{"W": 4}]),
        ("W = 8, K = W > 8", "assign y = K ? ~a : a;", [{}, {"W": 16}]),
        ("W = 8, D = 4096", "reg m [D]; assign y = m[a];", [{}, {"D": 16}]),
        ("W = 8, A = 12", "reg m [2**A]; assign y = m[a];", [{}, {"A": 4}]),
        ('W = 8, M = "A"', 'assign y = M == "B" ? ~a : a;', [{}, {"M": '"B"'}]),
        ("W = 8, F = 0", "initial if (F) $fatal; assign y = F ? ~a : a;", [{}]),
        ("W = 8, N = 868", COUNTS.format("N - 1"), [{}, {"N": 6}]),
        ("W = 8, HZ = 48e6, BAUD = 9600", COUNTS.format("int'(HZ / BAUD)"), [{}, {"HZ": 57623}]),
        ("W = 8, N = 12", COUNTS.format("N"), [{}]),
    ],
)
def test_sets_of_parameters(parameters, body, sets):
    source = f"module m #({parameters}) (input [W-1:0] a, output [W-1:0] y); {body} endmodule"
    assert ParameterSearch(source, "m").sets() == sets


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
        tuple(Port(name, names is inputs, 8, 0, "") for name in names.split())
        for names in (inputs, outputs)
    )
    assert list(valid_when(Interface(*ports), lambda: None)) == rules.split()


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
