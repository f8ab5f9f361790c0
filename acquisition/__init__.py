"""Frames, axes, the bus, recordings, file formats and runs. Imports no other package of ours."""
