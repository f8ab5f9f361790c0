"""A folder that any vendor's program saves spectra to."""
