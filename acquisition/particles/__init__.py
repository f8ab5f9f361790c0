"""Lists of particles: read from a table, laid on a grid, or found in a dark-field image."""
