"""How pairs of tracks move together."""
