"""Keeps apart the results of an asv benchmark from before and after its code changed."""

from collections.abc import Mapping

from benchctl.history_files.asv_files import without_parameters
from benchctl.history_files.records import ImportedValue
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import quote_all

VERSION = "benchmark version"
"""The key in a point's environment, so that a step's note names a change between two imports."""
_SHOWN_LENGTH = 8


def short_version(version: str) -> str:
    return version[:_SHOWN_LENGTH] if len(version) == 64 else version


def with_old_versions_apart(
    values: list[ImportedValue], stated: Mapping[str, str], notes: list[str]
) -> list[ImportedValue]:
    """Gives each version but the present one a variant of its own.

    The present version is the one in `stated`, or else that of the benchmark's newest result.
    """
    present = {
        without_parameters(each.key.benchmark): version
        for each in sorted(values, key=lambda each: each.context)
        if (version := _version(each))
    } | dict(stated)
    changed = set()
    separated = []
    for each in values:
        name = without_parameters(each.key.benchmark)
        if (version := _version(each)) and version != present[name]:
            changed.add(name)
            separated.append(each._replace(key=each.key._replace(variant=f"version {version}")))
        else:
            separated.append(each)
    if changed:
        notes.append(
            f"The version of {plural(len(changed), 'benchmark')} has changed, so each earlier"
            f" version is a variant with its own series: {quote_all(sorted(changed))}."
        )
    return separated


def _version(value: ImportedValue) -> str:
    return dict(value.context.environment).get(VERSION, "")
