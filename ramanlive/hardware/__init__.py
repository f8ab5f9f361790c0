"""Builds the instrument, its devices and their twins from the settings."""
