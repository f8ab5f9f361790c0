"""Live recording and analysis beside a Raman spectrometer."""
