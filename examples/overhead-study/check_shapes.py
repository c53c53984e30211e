"""The library whose overhead is studied: it checks the shapes of a function's arguments."""

import functools
import os


def check_shapes(*specs):
    """A spec is like "rows columns"; a name stands for one size throughout."""

    def decorate(function):
        @functools.wraps(function)
        def checked(*arguments):
            sizes = {}
            for spec, argument in zip(specs, arguments, strict=True):
                _check(argument, spec.split(), sizes)
            return function(*arguments)

        return checked if os.environ.get("CHECK_SHAPES", "true") == "true" else function

    return decorate


def _check(value, names, sizes):
    if not names:
        if hasattr(value, "__len__"):
            raise ValueError("an argument has too many dimensions")
        return
    if sizes.setdefault(names[0], len(value)) != len(value):
        raise ValueError(f"{names[0]} is both {sizes[names[0]]} and {len(value)}")
    for each in value:
        _check(each, names[1:], sizes)
