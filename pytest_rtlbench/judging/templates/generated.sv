{# The testbench of a problem that has none. A step is half a period of the first clock: the clocks
   move, then the inputs, and then the outputs are compared. So nothing races. #}
{% macro overrides(name_of) %}
{% if testbench.parameters %}#({% for name, value in testbench.parameters.items() %}.{{ name_of(name) if name_of else name }}({{ value }}){{ ", " if not loop.last }}{% endfor %}){% endif %}
{% endmacro %}
{% set driven = clocks + resets | list + inputs | map(attribute="name") | list %}
`resetall
`timescale 1ns / 1ps
module rtlbench_tb;
  struct packed {int errors, errortime, clocks;} stats1;
  integer rtlbench_seed = {{ testbench.seed }}, rtlbench_step, rtlbench_try, rtlbench_bit;
  reg [31:0] rtlbench_draw, rtlbench_mood, rtlbench_kind;
  reg rtlbench_sample = 0, rtlbench_compare = 0, rtlbench_last = 0, rtlbench_wrong, rtlbench_ok;
  reg rtlbench_compared = 0, rtlbench_was_reset = {{ 0 if resets else 1 }};
{% for name, value in testbench.parameters.items() %}
  localparam {{ name }} = {{ value }};
{% endfor %}
{% for name in clocks %}
  reg {{ name }}_drive = 0;
  wire {{ name }} = {{ name }}_drive;
{% endfor %}
{% for name, level in resets.items() %}
  reg {{ name }}_drive = {{ level }};
  wire {{ name }} = {{ name }}_drive;
{% endfor %}
{% for port in inputs %}
  reg [{{ port.width - 1 }}:0] {{ port.name }}_drive, {{ port.name }}_drawn = 0;
  wire [{{ port.width - 1 }}:0] {{ port.name }} = {{ port.name }}_drive;
{% endfor %}
{% for port in outputs %}
  wire [{{ port.width - 1 }}:0] {{ port.name }}_ref, {{ port.name }}_dut;
  reg {{ port.name }}_was_known = 0, {{ port.name }}_was_driven = 0;
{% endfor %}

  {{ in_reference(testbench.design_top) }} {{ overrides(in_reference) }} rtlbench_reference (
    {% for name in driven %}.{{ in_reference(name) }}({{ name }}), {% endfor %}
    {% for port in outputs %}.{{ in_reference(port.name) }}({{ port.name }}_ref){{ ", " if not loop.last }}{% endfor %});
  {{ testbench.design_top }} {{ overrides(none) }} rtlbench_design (
    {% for name in driven %}.{{ name }}({{ name }}), {% endfor %}
    {% for port in outputs %}.{{ port.name }}({{ port.name }}_dut){{ ", " if not loop.last }}{% endfor %});

  initial $dumpvars(1{% for name in driven %}, {{ name }}{% endfor %}{% for port in outputs %}, {{ port.name }}_ref, {{ port.name }}_dut{% endfor %});

  function rtlbench_legal(input rtlbench_unused{% for port in inputs + outputs %}, input [{{ port.width - 1 }}:0] {{ port.name }}{% endfor %});
    rtlbench_legal = (({{ stimulus.legal or "1" }}) != 0) !== 1'b0;
  endfunction

  task rtlbench_draw_inputs;
    begin
{% for port in inputs %}
{% set random = "{" ~ (["$random(rtlbench_seed)"] * ((port.width + 31) // 32)) | join(", ") ~ "}" %}
      rtlbench_draw = $random(rtlbench_seed);
      {# For 64 steps at a time, an input is random, slow, mostly low, mostly high or at a corner. #}
      rtlbench_kind = rtlbench_try > 1 || !rtlbench_mood[31:30] ? 0 : rtlbench_mood >> {{ 3 * (loop.index0 % 8) + 3 }};
      case (rtlbench_kind[2:0])
        1, 2: if (!rtlbench_draw[11:8]) {{ port.name }}_drawn = {{ random }};
        3: {{ port.name }}_drawn = {{ random }} & {{ random }} & {{ random }};
        4: {{ port.name }}_drawn = {{ random }} | {{ random }} | {{ random }};
{% if port.width > 1 %}
{% set peers = inputs[:loop.index0] | selectattr("width", "==", port.width) | list %}
        5, 6: case (rtlbench_draw[10:8])
          0: {{ port.name }}_drawn = '0;
          1: {{ port.name }}_drawn = '1;
          2: {{ port.name }}_drawn = {{ port.width }}'d1 << rtlbench_draw[31:12] % {{ port.width }};
          3: {{ port.name }}_drawn = ~({{ port.width }}'d1 << rtlbench_draw[31:12] % {{ port.width }});
          4: {{ port.name }}_drawn = ({{ port.width }}'d1 << {{ port.width - 1 }}) - rtlbench_draw[12];
          5: {{ port.name }}_drawn = rtlbench_draw[15:12];
          default: {{ port.name }}_drawn = {{ (peers | last | default(port)).name }}_drawn + rtlbench_draw[12] - rtlbench_draw[13];
        endcase
{% else %}
        5: {{ port.name }}_drawn = 0;
        6: {{ port.name }}_drawn = 1;
{% endif %}
        default: {{ port.name }}_drawn = {{ random }};
      endcase
{% endfor %}
    end
  endtask

  initial begin
{% if stimulus.trace %}
{% for values in stimulus.trace %}
    {% for name in clocks %}{{ name }}_drive = 'b{{ values[name] }}; {% endfor %}#2;
    {% for name in driven if name not in clocks %}{{ name }}_drive = 'b{{ values[name] }}; {% endfor %}#2;
    rtlbench_compare = {{ 0 if resets and loop.index0 < 2 else 1 }}; rtlbench_sample = ~rtlbench_sample; #1;
{% endfor %}
{% else %}
    for (rtlbench_step = 0; rtlbench_step < {{ exhaustive_steps * 2 + 64 if exhaustive_steps else stimulus.steps }}; rtlbench_step++) begin
      if (rtlbench_step % 64 == 0) rtlbench_mood = $random(rtlbench_seed);
{% for name in clocks %}
      if (rtlbench_step && rtlbench_step % {{ loop.index }} == 0) {{ name }}_drive = ~{{ name }}_drive;
{% endfor %}
      #2;
      if ({{ "rtlbench_step % 2 == 0" if stimulus.once_a_cycle and clocks else "1" }}) begin
{% if resets %}
        {# Reset comes first, now and then in the first third, and never after it. #}
        rtlbench_draw = $random(rtlbench_seed);
        rtlbench_ok = rtlbench_step < {{ 4 * clocks | length }} || (rtlbench_step < {{ stimulus.steps // 3 }} && rtlbench_mood[0] && !rtlbench_draw[12:8]);
        {% for name, level in resets.items() %}{{ name }}_drive = {{ "" if level else "!" }}rtlbench_ok; {% endfor %}

        if (rtlbench_step >= {{ 2 * clocks | length }}) rtlbench_was_reset = 1;
        rtlbench_compare = rtlbench_was_reset{{ " && !rtlbench_ok" if stimulus.once_a_cycle }};
{% else %}
        rtlbench_compare = 1;
{% endif %}
        rtlbench_ok = 0;
        for (rtlbench_try = 0; rtlbench_try < 4096 && !rtlbench_ok; rtlbench_try++) begin
{% if inputs %}
          if (!rtlbench_try && rtlbench_step < {{ exhaustive_steps }})
            { {{- inputs | map(attribute="name") | join("_drawn, ") }}_drawn} = rtlbench_step;
          else if (rtlbench_try == 64) { {{- inputs | map(attribute="name") | join("_drawn, ") }}_drawn} = '0;
          else rtlbench_draw_inputs;
{% endif %}
          rtlbench_ok = rtlbench_legal(0{% for port in inputs %}, {{ port.name }}_drawn{% endfor %}{% for port in outputs %}, {{ port.name }}_ref{% endfor %});
        end
        if (rtlbench_ok) begin
          {% for port in inputs %}{{ port.name }}_drive = {{ port.name }}_drawn; {% endfor %}

        end else rtlbench_compare = 0;
      end
      #2 rtlbench_sample = ~rtlbench_sample;
      #1;
    end
    rtlbench_last = 1;
{% endif %}
    {# A few more samples let a late mismatch be seen in a waveform. #}
    rtlbench_compare = 0;
    repeat (4) #5 rtlbench_sample = ~rtlbench_sample;
    #1 $finish;
  end

  always @(posedge rtlbench_sample, negedge rtlbench_sample) begin
    stats1.clocks++;
    rtlbench_wrong = 0;
    if (rtlbench_compare{{ " && !" ~ clocks[0] if stimulus.once_a_cycle and clocks }}) begin
{% for port in outputs %}
{% set ref, dut = port.name ~ "_ref", port.name ~ "_dut" %}
      if ((|(~({{ ref }} ^ {{ ref }}))) === 1'b1) rtlbench_compared = 1;
{% if stimulus.exact %}
      {# Where the reference is x, both sides are x whatever the design gives. #}
      if (({{ ref }} ^ {{ ref }}) !== ({{ ref }} ^ {{ dut }})) rtlbench_wrong = 1;
{% if checks_floating %}
      for (rtlbench_bit = 0; rtlbench_bit < {{ port.width }}; rtlbench_bit++)
        if ({{ ref }}[rtlbench_bit] === 1'bz && {{ dut }}[rtlbench_bit] !== 1'bz) rtlbench_wrong = 1;
{% endif %}
{% else %}
      if (^{{ ref }} !== 1'bx) {{ port.name }}_was_known = 1;
      if ((|(~({{ dut }} ^ {{ dut }}))) === 1'b1) {{ port.name }}_was_driven = 1;
{% endif %}
{% endfor %}
    end
    {# A reference whose outputs are never known would pass any design, so it fails itself. #}
    if (rtlbench_last && (!rtlbench_compared{% for port in outputs %} || {{ port.name }}_was_known > {{ port.name }}_was_driven{% endfor %})) rtlbench_wrong = 1;
    if (rtlbench_wrong) begin
      if (stats1.errors == 0) stats1.errortime = $time;
      stats1.errors++;
    end
  end
endmodule
