load("cycle_a.star", "a")
