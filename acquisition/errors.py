"""Failures that are reported as a short message, with no traceback."""


class UserError(ValueError):
    """A mistake that the user can put right. The message names the file or key, and the remedy."""


class InstrumentError(RuntimeError):
    """An instrument timed out, vanished or answered nonsense. Reconnecting may cure it."""
