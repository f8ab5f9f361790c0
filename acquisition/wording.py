"""Counts, lists and durations within a sentence."""

from collections.abc import Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(names: Sequence[object], separator: str = ", ", at_most: int = 3) -> str:
    more = f" and {len(names) - at_most:,} more" * (len(names) > at_most)
    return separator.join(map(str, names[:at_most])) + more


def roughly(duration_s: float) -> str:
    if duration_s < 90:
        return f"about {max(duration_s, 1):.0f} s"
    minutes = duration_s / 60
    return f"about {minutes:.0f} min" if minutes < 90 else f"about {minutes / 60:,.1f} h"
