"""Parameter checks for the code that runs without importing scikit-learn."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_number(
    value: object, name: str, minimum: float, maximum: float = math.inf, *, integer: bool = False
) -> None:
    kind = "an integer" if integer else "a number"
    bounds = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
    message = f"{name} must be {kind} {bounds}; got {value!r}."
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(message)
    if integer and not isinstance(value, Integral):
        raise TypeError(message)
    if not minimum <= float(value) <= maximum:
        raise ValueError(message)


def check_choice(
    value: object, name: str, choices: Collection[str], alternatives: str = ""
) -> None:
    """``alternatives`` continues the message's list, as in ``" or a callable"``."""
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}{alternatives}; got {value!r}.")
