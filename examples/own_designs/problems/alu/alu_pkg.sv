package alu_pkg;
  localparam logic [1:0] ADD = 0, AND = 1, XOR = 2;
endpackage
