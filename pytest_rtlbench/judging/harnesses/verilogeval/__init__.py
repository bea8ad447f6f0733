"""VerilogEval's testbenches, which compare a design with the reference and count mismatches."""
