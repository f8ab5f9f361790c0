"""Picocavity lines, followed from frame to frame."""
