from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge


async def clock_and_reset(dut):
    dut.reset.value = 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await RisingEdge(dut.clk)
    await FallingEdge(dut.clk)
    dut.reset.value = 0
