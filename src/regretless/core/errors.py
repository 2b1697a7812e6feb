"""The error that users see, and the commonest checks that raise it."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the cure.

    >>> import regretless as rl
    >>> try:
    ...     rl.follow(rl.sample_prices(), "hold", target_vol=0.1)
    ... except rl.InputError as error:
    ...     print(error)
    target_vol needs capital: the money behind the book
    """


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, if it is finite and from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        wanted = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {wanted}, not {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """Return `value` as a float, if it is finite and above zero."""
    if number(name, value) <= 0:
        raise InputError(f"{name} must be positive, not {value}")
    return float(value)


def whole(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if not number(name, value, low, high).is_integer():
        raise InputError(f"{name} must be a whole number, not {value}")
    return int(value)


def unknown(what: str, given: object, choices: Iterable[object]) -> InputError:
    """Return the error for a name that is not among `choices`."""
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(given), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    shown = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"unknown {what} {given!r}.{hint} Choose from: {shown or 'none'}")
