{# For Yosys's techmap. An `if` takes its `else` on an x, where a multiplexer would blend both. #}
(* techmap_celltype = "$mux" *)
module branch (A, B, S, Y);
  parameter WIDTH = 1;
  input [WIDTH-1:0] A, B;
  input S;
  output [WIDTH-1:0] Y;
  assign Y = S === 1'b1 ? B : A;
endmodule
