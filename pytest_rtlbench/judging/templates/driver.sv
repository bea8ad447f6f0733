{# It plays stimulus to one module and writes down the outputs, and knows nothing of what they should
   be. In each step the clocks move, then the other inputs, and then the outputs are read. So
   nothing races. Only the reference's driver `records`: it leaves out the outputs that do not count,
   can measure coverage, and may have `rules` that steer it away from illegal inputs. #}
{% from "wiring.sv" import wiring, joined, opening, holds, counts, members, constants %}
{% set word, inputs = "word" ~ secret ~ "_", joined(interface.inputs, secret) %}
{% set bits = 8 * interface.word_bytes %}
`resetall
`timescale 1ns / 1ns
module driver{{ secret }}_;
{{ wiring(interface, testbench, secret, connects_by_name) }}
{% if records %}
{% if rules or testbench.stimulus.valid_when %}
{{ constants(interface, testbench) }}
{% endif %}
  wire [{{ interface.output_bits - 1 }}:0] shown{{ secret }}_;
  reg rtlbench_reports;
  integer rtlbench_coverage;
{{ members(conditions, secret) if testbench.stimulus.valid_when }}
  assign shown{{ secret }}_ = {
{% for segment in conditions.segments %}
    {{ "!(%s) ? %d'bx : " % (counts(segment), segment.width) if segment.conditions }}{{ segment.port.wire }}{{ secret }}[{{ segment.offset }} +: {{ segment.width }}]{{ "," if not loop.last }}
{% endfor %}
  };
{% endif %}
{% if rules %}
  {# Each of the other words is a mask, and the bits to put under it. #}
  reg [{{ 2 * bits - 1 }}:0] rtlbench_others [0:{{ rules.others - 1 }}], rtlbench_other;
  reg [{{ bits - 1 }}:0] rtlbench_proposed;
  reg rtlbench_ok;
  integer rtlbench_try, rtlbench_seed = {{ testbench.seed }};

  function rtlbench_legal(input [{{ bits - 1 }}:0] rtlbench_word{% for port in interface.outputs %}, input [{{ port.width - 1 }}:0] {{ port.wire }}{% endfor %});
{% for port in interface.inputs %}
    reg [{{ port.width - 1 }}:0] {{ port.wire }};
{% endfor %}
{% for name, bits in conditions.members.items() %}
    reg {{ bits.layout.shape }} {{ name }};
{% endfor %}
    {{ joined(interface.inputs, "") }} = rtlbench_word;
{% for name, bits in conditions.members.items() %}
    {{ name }} = {{ bits.port.wire }} >> {{ bits.offset }};
{% endfor %}
    rtlbench_legal = {{ holds(conditions.legal) }} !== 1'b0;
  endfunction
{% set is_legal %}rtlbench_legal({{ word }}{% for port in interface.outputs %}, {{ port.wire }}{{ secret }}{% endfor %}){% endset %}

  task rtlbench_make_legal;
    rtlbench_proposed = {{ word }};
    rtlbench_ok = {{ is_legal }};
    for (rtlbench_try = 0; rtlbench_try < {{ rules.tries }} && !rtlbench_ok; rtlbench_try++) begin
      {# The first of the other words change one input alone. #}
      rtlbench_other = rtlbench_others[$unsigned($random(rtlbench_seed)) % (rtlbench_try < 16 ? {{ rules.small }} : {{ rules.others }})];
      if (rtlbench_try > 16 && rtlbench_try[0])
        rtlbench_other[{{ bits - 1 }}:0] = { {{- (["$random(rtlbench_seed)"] * (bits // 32 + 1)) | join(", ") }}};
      {{ word }} = rtlbench_proposed ^ (rtlbench_proposed ^ rtlbench_other[{{ bits - 1 }}:0]) & rtlbench_other[{{ 2 * bits - 1 }}:{{ bits }}];
      rtlbench_ok = {{ is_legal }};
    end
    if (!rtlbench_ok) {{ word }} = ^{{ inputs }} === 1'bx ? rtlbench_proposed : {{ inputs }};
  endtask
{% endif %}

  initial begin
{{ opening(secret) }}
{% if rules %}
    got{{ secret }}_ = $fread(rtlbench_others, in{{ secret }}_);
{% endif %}
{% if records %}
    rtlbench_coverage = $fopen("coverage", "w");
{% endif %}
    while ($fread({{ word }}, in{{ secret }}_)) begin
{% if records %}
      {# A word has a spare bit on top, which asks for the coverage since the last such word. #}
      rtlbench_reports = {{ word }}[{{ bits - 1 }}];
      {{ word }}[{{ bits - 1 }}] = 0;
{% endif %}
{% for name in interface.clocks + interface.enables %}
      {{ interface.wire(name, secret) }} = {{ word }}[{{ interface.offset(name) }}];
{% endfor %}
      #(pause{{ secret }}_);
{% if rules and testbench.stimulus.once_a_cycle and interface.clocks %}
      if ({{ word }}[{{ interface.offset(interface.clocks[0]) }}]) {{ word }} = {{ inputs }};
      else rtlbench_make_legal;
{% elif rules %}
      rtlbench_make_legal;
{% endif %}
{% if interface.inputs %}
      {{ inputs }} = {{ word }};
{% endif %}
      #(pause{{ secret }}_);
{% if records %}
      $fwriteb(out{{ secret }}_, {% if rules %}rtlbench_ok, {{ word }}, {% endif %}shown{{ secret }}_);
      {# These two calls are filled in within the compiled image, where every signal can be reached. #}
      {% if interface.clocks | length == 1 %}if (!{{ word }}[{{ interface.offset(interface.clocks[0]) }}] || rtlbench_reports) {% endif %}$display("the state {{ secret }}");
      if (rtlbench_reports) $fdisplayb(rtlbench_coverage, "the coverage {{ secret }}");
{% else %}
      $fwriteb(out{{ secret }}_, {{ joined(interface.outputs, secret) }});
{% endif %}
    end
    $finish;
  end
endmodule
