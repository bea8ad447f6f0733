"""Legal SystemVerilog that Icarus refuses, translated by Yosys into Verilog that it runs."""
