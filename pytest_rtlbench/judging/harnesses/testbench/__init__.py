"""A user's own SystemVerilog testbench, which is understood by trying it on wrong designs."""
