"""Compares what a release printed with what is printed today. New fields are always allowed."""

import math

# Sentences that are composed on each request, and so may be reworded.
_PROSE = {"waiting.reason", "waiting.unmet", "steps.note", "publications.error"}


def lost_values(old, new, path="", ignore=()):
    """Returns a line for each value of `old` that `new` lacks or gives differently."""
    place = ".".join(part.partition("[")[0] for part in path.split("."))
    if any(place.endswith(f".{name}") for name in (*_PROSE, *ignore)):
        is_kept = _type_of(old) == _type_of(new) and bool(old) == bool(new)
    elif isinstance(old, dict) and isinstance(new, dict):
        lost = [f"{path}.{key} is gone" for key in old if key not in new]
        for key in old.keys() & new.keys():
            lost += lost_values(old[key], new[key], f"{path}.{key}", ignore)
        return lost
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        lost = []
        for index, (one, other) in enumerate(zip(old, new, strict=True)):
            lost += lost_values(one, other, f"{path}[{index}]", ignore)
        return lost
    elif _type_of(old) == _type_of(new) == "number":
        is_kept = math.isclose(old, new, rel_tol=1e-12)
    else:
        is_kept = _type_of(old) == _type_of(new) and old == new
    return [] if is_kept else [f"{path} was {old!r}, and is {new!r}"]


def lost_fields(old_fields, new):
    """Returns a line for each of `fields_of(old)` that `new` lacks, or gives another type."""
    new_fields = fields_of(new)
    lost = []
    for path, old_type in old_fields.items():
        if path not in new_fields:
            lost.append(f"{path} is gone")
        elif "null" not in (old_type, new_fields[path]) and old_type != new_fields[path]:
            lost.append(f"{path} was of type {old_type}, and is of type {new_fields[path]}")
    return lost


def fields_of(document, path=""):
    """Returns the JSON type of each field, by a path such as `.jobs[].state`."""
    fields = {path or ".": _type_of(document)}
    if isinstance(document, dict):
        for key, value in document.items():
            fields |= fields_of(value, f"{path}.{key}")
    elif isinstance(document, list):
        for item in document:
            if isinstance(item, dict):
                for name, kind in fields_of(item, f"{path}[]").items():
                    if fields.get(name, "null") == "null":
                        fields[name] = kind
    return fields


def _type_of(value):
    names = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
    return "null" if value is None else names.get(type(value), "object")
