"""Cleaning spectra. A row comes out the same whichever rows come with it."""
