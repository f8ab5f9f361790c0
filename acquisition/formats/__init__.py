"""Readers for the files that spectrometers and people write. Start at `reader.open_file`."""
