"""Problems in CVDP's layout, written for these tests."""

from textwrap import dedent, indent

PATH = "rtl/doubler.sv"
HEADER = """module doubler #(parameter WIDTH = 4) (
  input clk, input start, input [WIDTH-1:0] a, output reg done, output reg [WIDTH:0] y);
"""
LOGIC = "always @(posedge clk) begin done <= start; y <= a + a; end\n"
COMPOSE = """services:
  direct:
    build: .
    env_file: ./src/.env
    command: pytest -s -o cache_dir=/rundir/harness/.cache /src/test_runner.py -v
"""
RUNNER = """import os
import pytest
from cocotb_tools.runner import get_runner

@pytest.mark.parametrize("width", [4, 9])
def test_all(width):
    runner, top = get_runner(os.getenv("SIM")), os.getenv("TOPLEVEL")
    sources = os.getenv("VERILOG_SOURCES").split()
    runner.build(sources=sources, hdl_toplevel=top, parameters={"WIDTH": width}, always=True,
                 clean=True, timescale=("1ns", "1ns"), log_file="build.log")
    runner.test(hdl_toplevel=top, test_module=os.getenv("MODULE"), waves=True)
"""
START = """import random
import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge

@cocotb.test()
async def doubles(dut):
    cocotb.start_soon(Clock(dut.clk, 10, unit="ns").start())
    dut.start.value, dut.a.value = 0, 0
    await ClockCycles(dut.clk, 2)
"""
CHECKS = """
for _ in range(20):
    await FallingEdge(dut.clk)
    a = random.getrandbits(len(dut.a))
    dut.start.value, dut.a.value = 1, a
    await FallingEdge(dut.clk)
    while dut.done.value != 1:
        await FallingEdge(dut.clk)
    assert dut.y.value == 2 * a, f"twice {a} is not {dut.y.value}"
"""


def design(logic=LOGIC):
    return f"{HEADER}{logic}\nendmodule\n"


def row(name="doubler", *, checks=CHECKS, given=None, paths=(PATH,), harness=None):
    sources = " ".join(f"/code/{path}" for path in dict.fromkeys([*(given or ()), *paths]))
    settings = {"SIM": "icarus", "VERILOG_SOURCES": sources, "TOPLEVEL": "doubler"}
    settings |= {"MODULE": "test_doubler", "PYTHONPATH": "/src"}
    files = {
        "docker-compose.yml": COMPOSE,
        "src/.env": "".join(f"{key:16} = {value}\n" for key, value in settings.items()),
        "src/test_runner.py": RUNNER,
        "src/test_doubler.py": START + indent(dedent(checks), "    "),
    }
    return {
        "id": name,
        "categories": ["cid016" if given else "cid003", "easy"],
        "input": {"prompt": f"Make y twice a, a cycle later.\n{HEADER}", "context": given or {}},
        "output": {"response": "", "context": dict.fromkeys(paths, "")},
        "harness": {"files": files | (harness or {})},
    }
