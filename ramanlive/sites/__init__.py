"""Binding sites: measured pairs in, a ranking and a report out."""
