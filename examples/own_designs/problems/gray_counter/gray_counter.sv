module gray_counter #(parameter WIDTH = 3) (
    input  logic             clk, reset,
    output logic [WIDTH-1:0] gray
);
  logic [WIDTH-1:0] count;
  assign gray = count ^ (count >> 1);

  always_ff @(posedge clk) count <= reset ? 0 : count + 1;
endmodule
