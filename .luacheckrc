std = "lua54"
max_line_length = 120
self = false
files["spec"] = { std = "+busted", max_line_length = 150 }
