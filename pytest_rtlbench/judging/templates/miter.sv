{# The reference and the design side by side. `bad` rises where they differ on legal inputs.
   A step is half a period of the first clock, and reset is held through its first edge. #}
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
{% for name, value in testbench.parameters.items() %}
  localparam {{ name }} = {{ value }};
{% endfor %}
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
  wire rtlbench_legal = rtlbench_was_legal && (({{ stimulus.legal or "1" }}) != 0) !== 1'b0;
  always @($global_clock) begin
    rtlbench_age <= {rtlbench_age[0], 1'b1};
    rtlbench_phase <= ~rtlbench_phase;
    rtlbench_was_legal <= rtlbench_legal;
  end
  assign rtlbench_bad = rtlbench_legal && {{ "rtlbench_age[1]" if resets else "1" }} && (0
{% for port in outputs %}
{% set condition = stimulus.valid_when.get(port.name) %}
    || {{ "((%s) != 0) === 1'b1 && " % condition if condition }}({{ port.name }} ^ {{ port.name }}) !== ({{ port.name }} ^ {{ port.name }}_dut)
{% endfor %}
  );
endmodule
