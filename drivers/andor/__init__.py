"""Andor Newton camera (SDK2) on a Shamrock spectrograph."""
