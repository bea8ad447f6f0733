given: [alu_pkg.sv]
parameters: [{WIDTH: 8}, {WIDTH: 13}]
pass_text: TEST PASSED
tags: [arithmetic]
