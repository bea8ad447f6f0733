"""Icarus Verilog as a Simulator, with vvp kept warm between designs."""
