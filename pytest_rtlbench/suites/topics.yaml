# The topics of the built-in design problems. These tags are model-labelled, from the problems'
# names and descriptions. A problem can have several, or none. VerilogEval v2's problems stand
# under their v1 names, without "Prob001_".

fsm: >
  fsm1 fsm1s fsm2 fsm2s fsm3 fsm3s fsm3comb fsm3onehot fsm_onehot fsm_ps2 fsm_ps2data fsm_serial
  fsm_serialdata fsm_hdlc lemmings1 lemmings2 lemmings3 lemmings4 ece241_2013_q4 ece241_2013_q8
  ece241_2014_q5a ece241_2014_q5b 2012_q2b 2012_q2fsm 2013_q2afsm 2013_q2bfsm 2014_q3bfsm 2014_q3c
  2014_q3fsm m2014_q6 m2014_q6b m2014_q6c review2015_fsm review2015_fsmonehot review2015_fsmseq
  review2015_fsmshift review2015_fancytimer
  fsm sequence_detector pulse_detect traffic_light
  detect_1001 turnstile
kmap: kmap1 kmap2 kmap3 kmap4 2012_q1g m2014_q3 ece241_2013_q2 ece241_2014_q3 truthtable1
waveform: >
  circuit1 circuit2 circuit3 circuit4 circuit5 circuit6 circuit7 circuit8 circuit9 circuit10
  mt2015_q4 mt2015_q4b
arithmetic: >
  hadd fadd m2014_q4j ece241_2014_q1c popcount3 popcount255 mt2015_eq2 conditional bugs_addsubz
  accu adder_8bit adder_16bit adder_32bit adder_bcd adder_pipe_64bit sub_64bit multi_8bit
  multi_16bit multi_booth_8bit multi_pipe_4bit multi_pipe_8bit div_16bit radix2_div
  comparator_3bit comparator_4bit fixed_point_adder fixed_point_substractor float_multi alu pe
  absolute_difference saturating_add running_maximum
shift_register: >
  shift4 shift18 rotate100 lfsr5 lfsr32 m2014_q4k 2014_q4a mt2015_muxdff ece241_2013_q12
  history_shift review2015_shiftcount
  LFSR right_shifter barrel_shifter parallel2serial serial2parallel JC_counter ring_counter
  rotate_left
counter: >
  count10 count15 count1to10 countbcd countslow count_clock counter_2bc timer review2015_count1k
  review2015_shiftcount review2015_fancytimer
  counter_12 JC_counter ring_counter up_down_counter calendar freq_div freq_divbyeven freq_divbyodd
  freq_divbyfrac signal_generator square_wave
  modulo6_counter pulse_stretcher
flip_flop: >
  dff dff8 dff8r dff8p dff8ar dff16e dualedge edgedetect edgedetect2 edgecapture m2014_q4a m2014_q4b
  m2014_q4c m2014_q4d ece241_2013_q7 ece241_2014_q4 alwaysblock2
  edge_detect synchronizer instr_reg width_8to16
  enabled_register
multiplexer: >
  mux2to1 mux2to1v mux9to1v mux256to1 mux256to1v always_if always_case always_case2 always_casez
  always_nolatches bugs_mux2 bugs_case
  lowest_set_bit
logic_gates: >
  notgate norgate xnorgate andgate m2014_q4e m2014_q4f m2014_q4g mt2015_q4a gates gates4 gates100
  gatesv gatesv100 7420 7458 wire_decl reduction alwaysblock1 ringer thermostat vectorgates
  majority3 parity8 gray_to_binary
wiring: >
  zero step_one wire wire4 m2014_q4h m2014_q4i vector0 vector1 vector2 vector3 vector4 vector5
  vectorr vector100r
debugging: bugs_mux2 bugs_case bugs_addsubz always_if2
automaton: rule90 rule110 conwaylife
memory: RAM ROM LIFObuffer asyn_fifo gshare
