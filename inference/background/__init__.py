"""The nanocavity background: an autoencoder, and adaptation to each particle."""
