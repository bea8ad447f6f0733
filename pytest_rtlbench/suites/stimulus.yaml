# What the generated check and the formal check must know of built-in problems. These settings are
# model-labelled, from the descriptions. A problem that is not here is compared with its reference
# exactly, on any inputs. VerilogEval v2's problems stand under their v1 names.

verilogeval:
  review2015_shiftcount: {legal: "!(shift_ena && count_ena)"}
  # These descriptions promise a one-hot state.
  fsm3onehot: {legal: "state != 0 && (state & (state - 1)) == 0"}
  review2015_fsmonehot: {legal: "state != 0 && (state & (state - 1)) == 0"}
  2012_q2b: {legal: "y != 0 && (y & (y - 1)) == 0"}
  m2014_q6c: {legal: "y != 0 && (y & (y - 1)) == 0"}
  # A water level covers every sensor below it.
  ece241_2013_q4: {legal: "(s & (s + 1)) == 0"}

# RTLLM's descriptions often allow several latencies, handshakes or roundings. So only these
# problems are compared exactly. For the others, every output must be driven at some time.
rtllm:
  adder_8bit: {}
  adder_16bit: {}
  adder_32bit: {}
  adder_bcd: {legal: "A < 10 && B < 10"}
  calendar: {steps: 20000}
  comparator_3bit: {}
  comparator_4bit: {}
  counter_12: {}
  div_16bit: {legal: "B != 0"}
  edge_detect: {}
  instr_reg: {}
  JC_counter: {}
  LFSR: {}
  multi_8bit: {}
  pe: {}
  right_shifter: {}
  ring_counter: {}
  ROM: {legal: "addr < 4"}
  sub_64bit: {}
  up_down_counter: {}
