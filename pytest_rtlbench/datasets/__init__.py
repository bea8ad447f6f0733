"""Building RTL-Repo suites from Verilog repositories."""
