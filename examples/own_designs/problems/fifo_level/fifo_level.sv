module fifo_level (
    input  logic       clk, rst_n, push, pop,
    output logic [2:0] level,
    output logic       full
);
  assign full = level == 7;

  always_ff @(posedge clk, negedge rst_n)
    if (!rst_n) level <= 0;
    else level <= level + push - pop;
endmodule
