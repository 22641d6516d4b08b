"""ptb_small, with a GRU in the place of each LSTM."""

load("ptb_small.star", small = "experiment")

experiment = small.copy()
experiment.replace(LSTM, lambda p: GRU(units = p.units))
