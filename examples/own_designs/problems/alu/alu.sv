module alu import alu_pkg::*; #(parameter WIDTH = 8) (
    input  logic [1:0]       op,
    input  logic [WIDTH-1:0] a, b,
    output logic [WIDTH-1:0] y
);
  assign y = op == ADD ? a + b : op == AND ? a & b : a ^ b;
endmodule
