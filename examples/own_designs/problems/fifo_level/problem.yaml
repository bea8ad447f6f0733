legal: "!(push && full) && !(pop && level == 0)"
tags: [counter]
