"""Each plot draws in a figure that it is given, for the report or for a notebook."""
