{# This goes at the end of the reference's top module, and spoils its outputs as a file orders. A twin
   of the module still gives the right values, to be inverted. #}
if (1) begin : rtlbench_mutant
{% for name in outputs %}
  wire [$bits({{ name }})-1:0] rtlbench_right{{ loop.index }};
  wire [$bits({{ name }})-1:0] rtlbench_inverted{{ loop.index }} = ~rtlbench_right{{ loop.index }};
  wire [$bits({{ name }})-1:0] rtlbench_top{{ loop.index }} = rtlbench_right{{ loop.index }} ^ ~({$bits({{ name }}){1'b1}} >> 1);
{% endfor %}
  {{ twin }} {% if parameters %}#({% for name in parameters %}.{{ name }}({{ name }}){{ ", " if not loop.last }}{% endfor %}){% endif %} rtlbench_twin (
    {% for name in inputs %}.{{ name }}({{ name }}), {% endfor %}
    {% for name in outputs %}.{{ name }}(rtlbench_right{{ loop.index }}){{ ", " if not loop.last }}{% endfor %});
end
{# Icarus refuses to force a variable from a generate block if a continuous assignment drives it. #}
integer rtlbench_kind, rtlbench_output, rtlbench_got;
initial begin
  rtlbench_got = $fscanf($fopen("{{ file }}", "r"), "%d %d", rtlbench_kind, rtlbench_output);
{% for name in outputs %}
  if (rtlbench_output == 0 || rtlbench_output == {{ loop.index }})
    case (rtlbench_kind)
      0: force {{ name }} = rtlbench_mutant.rtlbench_inverted{{ loop.index }};
      1: force {{ name }} = '0;
      2: force {{ name }} = '1;
      3: force {{ name }} = 'x;
      4: force {{ name }} = rtlbench_mutant.rtlbench_top{{ loop.index }};
    endcase
{% endfor %}
end
