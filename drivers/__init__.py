"""Drivers for spectrometers and the devices around them."""
