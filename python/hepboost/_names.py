"""Errors for misspelt names, which point to the nearest valid one."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 12


def nearest_name(name: object, valid: Iterable[object]) -> str | None:
    """The valid name that `name` most resembles, whatever its case, or None if none does."""
    by_lower_case = {str(candidate).lower(): str(candidate) for candidate in valid}
    matches = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> ValueError:
    """The error to raise for a `name` that is no valid `kind`, such as "column of X" or "loss"."""
    candidates = list(valid)
    if isinstance(name, str) and (nearest := nearest_name(name, candidates)):
        return ValueError(f"unknown {kind}: {name!r}. Did you mean {nearest!r}?")
    listed = ", ".join(map(repr, candidates[:_MOST_LISTED])) + (", ..." if len(candidates) > _MOST_LISTED else "")
    return ValueError(f"unknown {kind}: {name!r}. There {f'are {listed}' if candidates else 'is none'}.")


def check_choice(kind: str, name: object, valid: Iterable[object]) -> None:
    """Raise `unknown_name` unless `name` is among `valid`."""
    candidates = list(valid)
    if not any(isinstance(name, type(candidate)) and name == candidate for candidate in candidates):
        raise unknown_name(kind, name, candidates)
