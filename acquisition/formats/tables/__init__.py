"""Spectra in text files: vendor exports, and tables that people made."""
