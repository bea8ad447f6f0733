import cocotb
from cocotb.triggers import FallingEdge
from model.codes import to_gray
from shared.start import clock_and_reset


@cocotb.test()
async def counts_round(dut):
    await clock_and_reset(dut)
    for step in range(70):
        assert dut.gray.value == to_gray(step % 2 ** int(dut.WIDTH.value))
        await FallingEdge(dut.clk)
