"""What Verilog source says: its tokens, modules, ports and dependencies."""
