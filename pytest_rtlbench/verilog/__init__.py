"""Reading Verilog: its text, its syntax, and what slang's elaboration shows of a design."""
