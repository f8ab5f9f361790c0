"""`train background`: the tracker and the simulator, joined to train the autoencoder."""
