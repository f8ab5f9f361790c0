"""Renishaw inVia, through the ECM queue of WiRE."""
