module alu_tb import alu_pkg::*; #(parameter WIDTH = 8);
  logic [1:0] op;
  logic [WIDTH-1:0] a, b, y;

  alu #(.WIDTH(WIDTH)) dut (.*);

  initial begin
    repeat (50) begin
      {a, b} = $random;
      op = ADD;
      #1 assert (y === a + b) else $error("%0d + %0d gave %0d", a, b, y);
      op = AND;
      #1 if (y !== (a & b)) $error("%b & %b gave %b", a, b, y);
      op = XOR;
      #1 if (y !== (a ^ b)) $fatal(1, "%b ^ %b gave %b", a, b, y);
    end
    $display("TEST PASSED");
    $finish;
  end
endmodule
