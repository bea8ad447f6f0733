{# A netlist has no parameters, so there is one for each set that the test uses. This module has the
   design's own name, parameters and ports, and picks among them. #}
{% macro chosen(values) %}
{% for value in values[:-1] %}{{ netlists[loop.index0].condition }} ? {{ value }} : {% endfor %}{{ values[-1] }}{% endmacro %}
module {{ top }}
{% for name, value in netlists[0].defaults.items() %}
  {{ "#(" if loop.first }}parameter {{ name }} = {{ value }}{{ ")" if loop.last else "," }}
{% endfor %}
(
{% for name, port in netlists[0].ports.items() %}
{% set versions = netlists | map(attribute="ports") | map(attribute=name) | list %}
  {{ port.direction }} wire {{ port.sign }}
{% if versions | selectattr("left") | list %}
    [({{ chosen(versions | map(attribute="left") | map("int") | list) }}):({{ chosen(versions | map(attribute="right") | map("int") | list) }})]
{% endif %}
    {{ name }} {{ "," if not loop.last }}
{% endfor %}
);
{% for netlist in netlists %}
  {{ "else " if not loop.first }}if ({{ netlist.condition }}) {{ netlist.name }} \$translation{{ loop.index }} (
{% for name in netlist.ports %}
    .{{ name }} ({{ name }} ){{ "," if not loop.last }}
{% endfor %}
  );
{% endfor %}
  else {{ other_parameters }} rtlbench_missing ();
endmodule
{% for netlist in netlists %}
{{ netlist.text }}
{% endfor %}
