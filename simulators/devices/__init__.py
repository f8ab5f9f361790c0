"""Twins of the stage, laser, shutter and power meter, each behind a local socket."""
