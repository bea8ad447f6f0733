{# Macros for the other templates: the wires to a module, and a user's conditions.
   Each of their own names ends in `secret`, so no design can use one. #}
{% macro wiring(interface, testbench, secret, connects_by_name=True) %}
{% for port in interface.inputs %}
{% set start = 0 if port.name in interface.clocks else none if interface.powers_up_apart else interface.resets.get(port.name) %}
  reg [{{ port.width - 1 }}:0] {{ port.wire }}{{ secret }}{{ " = %d" % start if start is not none }};
{% endfor %}
{% for port in interface.outputs %}
  wire [{{ port.width - 1 }}:0] {{ port.wire }}{{ secret }};
{% endfor %}
  {{ testbench.design_top }}
{% if testbench.overrides %}
    #({% for name, value in testbench.overrides.items() %}.{{ name }}({{ value }}){{ ", " if not loop.last }}{% endfor %})
{% endif %}
    dut{{ secret }}_ ({% for port in (interface.inputs + interface.outputs) | sort(attribute="position") %}{{ "." ~ port.wire if connects_by_name }}({{ port.wire }}{{ secret }}){{ ", " if not loop.last }}{% endfor %});
  reg [{{ 8 * interface.word_bytes - 1 }}:0] word{{ secret }}_;
  reg [63:0] pause{{ secret }}_;
  integer in{{ secret }}_, out{{ secret }}_, got{{ secret }}_;
{% endmacro %}

{% macro joined(ports, secret) %}{ {%- for port in ports %}{{ port.wire }}{{ secret }}{{ ", " if not loop.last }}{% endfor %}}{% endmacro %}

{# A condition of the user's, which is true if any of its bits is. #}
{% macro holds(condition) %}(|({{ condition }})){% endmacro %}

{# Whether the bits of a segment count. #}
{% macro counts(segment) %}{% for condition in segment.conditions %}{{ holds(condition) }} === 1'b1{{ " && " if not loop.last }}{% else %}1{% endfor %}{% endmacro %}

{# The members that the conditions name. `ending` makes a port's name into that of its vector. #}
{% macro members(conditions, ending) %}
{% for name, bits in conditions.members.items() %}
  wire {{ bits.layout.shape }} {{ name }} = {{ bits.port.wire }}{{ ending }} >> {{ bits.offset }};
{% endfor %}
{% endmacro %}

{% macro constants(interface, testbench) %}
{% for name, value in dict(testbench.overrides, **interface.constants).items() %}
  localparam {{ name }} = {{ value }};
{% endfor %}
{% endmacro %}

{% macro opening(secret) %}
    in{{ secret }}_ = $fopen("stimulus", "rb");
    out{{ secret }}_ = $fopen("outputs", "w");
    got{{ secret }}_ = $fread(pause{{ secret }}_, in{{ secret }}_);
{% endmacro %}
