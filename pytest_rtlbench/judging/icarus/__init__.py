"""Icarus Verilog: finding it, compiling with it, and a warm simulator."""
