load("cycle_b.star", "b")
