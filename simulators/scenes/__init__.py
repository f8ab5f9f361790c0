"""Seeded models of samples."""
