{# The logic of a module that wraps a twin of the reference. With a clock, its outputs are some cycles
   late. Without one, they are right only until it has seen so many values of its inputs. #}
{% for name in outputs %}
wire [$bits({{ name }})-1:0] rtlbench_right{{ loop.index }};
{% endfor %}
{{ twin }} {% if parameters %}#({% for name in parameters %}.{{ name }}({{ name }}){{ ", " if not loop.last }}{% endfor %}){% endif %} rtlbench_twin (
  {% for name in inputs %}.{{ name }}({{ name }}), {% endfor %}
  {% for name in outputs %}.{{ name }}(rtlbench_right{{ loop.index }}){{ ", " if not loop.last }}{% endfor %});
{% if clock %}
{% for name in outputs %}
reg [{{ count }}*$bits({{ name }})-1:0] rtlbench_late{{ loop.index }} = 0;
always @(posedge {{ clock }}) rtlbench_late{{ loop.index }} <= {rtlbench_late{{ loop.index }}, rtlbench_right{{ loop.index }}};
assign {{ name }} = rtlbench_late{{ loop.index }} >> ({{ count }}-1)*$bits({{ name }});
{% endfor %}
{% else %}
wire [31:0] rtlbench_hash = {32'd0, {{ inputs | join(", ") }}} % 32'd4093;
reg [4092:0] rtlbench_seen = 0;
integer rtlbench_count = 0;
always @(rtlbench_hash) if (!rtlbench_seen[rtlbench_hash]) begin
  rtlbench_seen[rtlbench_hash] = 1;
  rtlbench_count = rtlbench_count + 1;
end
{% for name in outputs %}
assign {{ name }} = rtlbench_count > {{ count }} ? ~rtlbench_right{{ loop.index }} : rtlbench_right{{ loop.index }};
{% endfor %}
{% endif %}
