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
# accu and synchronizer are among those, since their references depart from their descriptions.
rtllm:
  adder_8bit: {}
  adder_16bit: {}
  adder_32bit: {}
  adder_bcd: {legal: "A < 10 && B < 10"}
  # Only these operations have one reading, and the reference's flags follow its description
  # only in `zero` of AND, OR and XOR.
  alu:
    legal: "aluc[5:3] == 3'b100"
    valid_when:
      {zero: "aluc[2] && aluc[1:0] != 3", carry: "0", negative: "0", overflow: "0", flag: "0"}
  calendar: {steps: 20000}
  comparator_3bit: {}
  comparator_4bit: {}
  counter_12: {}
  div_16bit: {legal: "B != 0"}
  edge_detect: {slow: [a]}
  freq_div: {}
  fsm: {}
  instr_reg: {}
  JC_counter: {}
  LFSR: {}
  multi_8bit: {}
  multi_pipe_4bit: {}
  pe: {}
  RAM: {legal: "write_addr < 8 && read_addr < 8"}
  right_shifter: {}
  ring_counter: {}
  ROM: {legal: "addr < 4"}
  # Its description gives it neither a reset nor a first value.
  square_wave: {exact: false, starts_at_zero: true}
  sub_64bit: {}
  up_down_counter: {}
  # Its description does not say how long valid_out stays high.
  width_8to16: {valid_when: {data_out: valid_out, valid_out: valid_out}}
