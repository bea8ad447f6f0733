{# The reference and the design side by side. `bad` rises where they differ on legal inputs.
   A step is half a period of the first clock, and reset is held through its first edge. #}
{% from "wiring.sv" import holds, counts, members, constants %}
{% set clocks, resets, stimulus, wire = interface.clocks | list, interface.resets, testbench.stimulus, interface.wire %}
{% set inputs, outputs = interface.data, interface.outputs %}
module miter (
{% for name in clocks[1:] + resets | list %}
  input free_{{ wire(name) }},
{% endfor %}
{% for port in inputs %}
  input [{{ port.width - 1 }}:0] {{ port.wire }},
{% endfor %}
  output rtlbench_bad
);
{% if stimulus.legal or stimulus.valid_when %}
{{ constants(interface, testbench) }}
{% endif %}
  reg [1:0] rtlbench_age = 0;
  reg rtlbench_phase = 0, rtlbench_was_legal = 1;
{% for name in clocks %}
  wire {{ wire(name) }} = {{ "rtlbench_phase" if loop.first else "rtlbench_age[0] & free_" ~ wire(name) }};
{% endfor %}
{% for name, level in resets.items() %}
  wire {{ wire(name) }} = rtlbench_age[1] ? free_{{ wire(name) }} : 1'b{{ level }};
{% endfor %}
{% for port in outputs %}
  wire [{{ port.width - 1 }}:0] {{ port.wire }}, {{ port.wire }}_dut;
{% endfor %}
{% set driven = clocks + resets | list + inputs | map(attribute="name") | list %}
{% for module, suffix in [("gold", ""), ("gate", "_dut")] %}
  rtlbench_{{ module }} rtlbench_{{ module }}_instance (
    {% for name in driven %}.{{ wire(name) }}({{ wire(name) }}), {% endfor %}
    {% for port in outputs %}.{{ port.wire }}({{ port.wire }}{{ suffix }}){{ ", " if not loop.last }}{% endfor %});
{% endfor %}
{{ members(conditions, "") }}
  wire rtlbench_legal = rtlbench_was_legal && {{ holds(conditions.legal or "1") }} !== 1'b0;
  always @($global_clock) begin
    rtlbench_age <= {rtlbench_age[0], 1'b1};
    rtlbench_phase <= ~rtlbench_phase;
    rtlbench_was_legal <= rtlbench_legal;
  end
  assign rtlbench_bad = rtlbench_legal && {{ "rtlbench_age[1]" if resets else "1" }} && (0
{% for segment in conditions.segments %}
{% set name, bits = segment.port.wire, "[%d +: %d]" % (segment.offset, segment.width) %}
    || {{ counts(segment) }} && ({{ name ~ bits }} ^ {{ name ~ bits }}) !== ({{ name ~ bits }} ^ {{ name }}_dut{{ bits }})
{% endfor %}
  );
endmodule
