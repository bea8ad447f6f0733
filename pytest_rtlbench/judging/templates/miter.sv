{# The reference and the design side by side. `bad` rises where they differ on legal inputs.
   A step is half a period of the first clock, and reset is held through its first edge. #}
{% from "wiring.sv" import holds, constants %}
{% set clocks, resets, stimulus = interface.clocks | list, interface.resets, testbench.stimulus %}
{% set inputs, outputs = interface.data, interface.outputs %}
module miter (
{% for name in clocks[1:] + resets | list %}
  input free_{{ name }},
{% endfor %}
{% for port in inputs %}
  input [{{ port.width - 1 }}:0] {{ port.name }},
{% endfor %}
  output rtlbench_bad
);
{% if stimulus.legal or stimulus.valid_when %}
{{ constants(interface, testbench) }}
{% endif %}
  reg [1:0] rtlbench_age = 0;
  reg rtlbench_phase = 0, rtlbench_was_legal = 1;
{% for name in clocks %}
  wire {{ name }} = {{ "rtlbench_phase" if loop.first else "rtlbench_age[0] & free_" ~ name }};
{% endfor %}
{% for name, level in resets.items() %}
  wire {{ name }} = rtlbench_age[1] ? free_{{ name }} : 1'b{{ level }};
{% endfor %}
{% for port in outputs %}
  wire [{{ port.width - 1 }}:0] {{ port.name }}, {{ port.name }}_dut;
{% endfor %}
{% set driven = clocks + resets | list + inputs | map(attribute="name") | list %}
{% for module, suffix in [("gold", ""), ("gate", "_dut")] %}
  rtlbench_{{ module }} rtlbench_{{ module }}_instance (
    {% for name in driven %}.{{ name }}({{ name }}), {% endfor %}
    {% for port in outputs %}.{{ port.name }}({{ port.name }}{{ suffix }}){{ ", " if not loop.last }}{% endfor %});
{% endfor %}
  {# In this block each port has its own sign and ranges, as the conditions expect. #}
{% set ports = interface.inputs + outputs if stimulus.legal or stimulus.valid_when else [] %}
{% for port in ports %}
  wire [{{ port.width - 1 }}:0] rtlbench_port{{ loop.index }} = {{ port.name }};
{% endfor %}
  wire rtlbench_legal;
  wire [{{ outputs | length }}:1] rtlbench_counts;
  if (1) begin : rtlbench_conditions
{% for port in ports %}
    wire {{ port.shape }} {{ port.name }} = rtlbench_port{{ loop.index }};
{% endfor %}
    assign rtlbench_legal = rtlbench_was_legal && {{ holds(stimulus.legal or "1") }} !== 1'b0;
{% for port in outputs %}
    assign rtlbench_counts[{{ loop.index }}] = {{ holds(stimulus.valid_when.get(port.name, "1")) }} === 1'b1;
{% endfor %}
  end
  always @($global_clock) begin
    rtlbench_age <= {rtlbench_age[0], 1'b1};
    rtlbench_phase <= ~rtlbench_phase;
    rtlbench_was_legal <= rtlbench_legal;
  end
  assign rtlbench_bad = rtlbench_legal && {{ "rtlbench_age[1]" if resets else "1" }} && (0
{% for port in outputs %}
    || rtlbench_counts[{{ loop.index }}] && ({{ port.name }} ^ {{ port.name }}) !== ({{ port.name }} ^ {{ port.name }}_dut)
{% endfor %}
  );
endmodule
