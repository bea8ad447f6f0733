parameters: [{WIDTH: 3}, {WIDTH: 5}]
