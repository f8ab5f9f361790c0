"""Twins of LabSpec 6: the bridge script and the TCP link."""
