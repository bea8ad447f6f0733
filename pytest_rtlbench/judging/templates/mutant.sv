{# This goes at the end of the reference's top module, and spoils its outputs as a file orders. A twin
   of the module still gives the right values, to be inverted or delayed. #}
if (1) begin : rtlbench_mutant
{% for name in outputs %}
  wire [$bits({{ name }})-1:0] rtlbench_right{{ loop.index }};
  wire [$bits({{ name }}):0] rtlbench_inverted{{ loop.index }} = ~rtlbench_right{{ loop.index }};
  wire [$bits({{ name }}):0] rtlbench_top{{ loop.index }} = rtlbench_right{{ loop.index }} ^ ~({$bits({{ name }}){1'b1}} >> 1);
  bit [$bits({{ name }}):0] rtlbench_late{{ loop.index }}, rtlbench_later{{ loop.index }};
  reg rtlbench_spare{{ loop.index }};
{% endfor %}
  {{ twin }} {% if parameters %}#({% for name in parameters %}.{{ name }}({{ name }}){{ ", " if not loop.last }}{% endfor %}){% endif %} rtlbench_twin (
    {% for name in inputs %}.{{ name }}({{ name }}), {% endfor %}
    {% for name in outputs %}.{{ name }}(rtlbench_right{{ loop.index }}){{ ", " if not loop.last }}{% endfor %});
end
{# Icarus refuses to force a variable from a generate block if a continuous assignment drives it.
   Beside a spare bit, an enum takes any value. #}
integer rtlbench_kind, rtlbench_output, rtlbench_got;
initial begin
  rtlbench_got = $fscanf($fopen("{{ file }}", "r"), "%d %d", rtlbench_kind, rtlbench_output);
{% for name in outputs %}
{% set target = "{rtlbench_mutant.rtlbench_spare%d, %s}" % (loop.index, name) %}
  if (rtlbench_output == 0 || rtlbench_output == {{ loop.index }})
    case (rtlbench_kind)
      0: force {{ target }} = rtlbench_mutant.rtlbench_inverted{{ loop.index }};
      1: force {{ target }} = '0;
      2: force {{ target }} = '1;
      3: force {{ target }} = 'x;
      4: force {{ target }} = rtlbench_mutant.rtlbench_top{{ loop.index }};
      5: force {{ target }} = rtlbench_mutant.rtlbench_late{{ loop.index }};
      6: force {{ target }} = rtlbench_mutant.rtlbench_later{{ loop.index }};
    endcase
{% endfor %}
end
{# The late ones give the right values after one or two cycles. The clock is the input that has risen
   most often. #}
int rtlbench_cycles;
{% for bit in bits %}
int rtlbench_rises{{ loop.index }};
initial begin
  wait (rtlbench_kind >= 5);
  forever @(posedge ({{ bit }} != 0)) begin
    rtlbench_rises{{ loop.index }}++;
    if (rtlbench_rises{{ loop.index }} > rtlbench_cycles) begin
      rtlbench_cycles++;
{% for name in outputs %}
      rtlbench_mutant.rtlbench_late{{ loop.index }} <= rtlbench_mutant.rtlbench_right{{ loop.index }};
      rtlbench_mutant.rtlbench_later{{ loop.index }} <= rtlbench_mutant.rtlbench_late{{ loop.index }};
{% endfor %}
    end
  end
end
{% endfor %}
