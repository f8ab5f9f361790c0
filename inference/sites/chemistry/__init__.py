"""The quantum chemistry behind a table of sites. It needs the `sites` extra."""
