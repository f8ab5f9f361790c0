"""Drivers for the stage, laser, shutter and power meter."""
