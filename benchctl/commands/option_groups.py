"""Lets several commands share a group of options, declared once as a dataclass."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each dataclass parameter of `command` in place of that parameter.

    Typer reads options only from a function's signature. `command` still gets the dataclass.
    """
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    def call(**values: Any) -> None:
        for name, group in groups.items():
            fields = {each.name: values.pop(each.name) for each in dataclasses.fields(group)}
            values[name] = group(**fields)
        command(**values)

    call.__doc__ = command.__doc__
    call.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    )
    return call
