{# It tries a reference, to find its clocks and resets. Before each word comes an order: whether to
   scramble the registers, and whether to write down the state. The two calls that only print a word
   are replaced in the compiled image, where every variable can be reached. #}
{% from "wiring.sv" import wiring, joined, opening %}
`resetall
`timescale 1ns / 1ns
module driver{{ secret }}_;
{{ wiring(interface, testbench, secret) }}
  reg [7:0] order{{ secret }}_;

  initial begin
{{ opening(secret) }}
    while ($fread(order{{ secret }}_, in{{ secret }}_)) begin
      got{{ secret }}_ = $fread(word{{ secret }}_, in{{ secret }}_);
      {{ joined(interface.inputs, secret) }} = word{{ secret }}_;
      #(pause{{ secret }}_);
      if (order{{ secret }}_[0]) begin
        $display("the scramble {{ secret }}");
        #(pause{{ secret }}_);
      end
      if (order{{ secret }}_[1]) $fdisplayb(out{{ secret }}_, "the state {{ secret }}");
    end
    $finish;
  end
endmodule
