"""Fitting models. Live processes import nothing from here."""
