"""Analysis: arrays in, results out. Causal, and blind to sockets and recordings."""
