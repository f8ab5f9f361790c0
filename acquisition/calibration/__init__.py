"""Axis calibration from a measured standard."""
