"""The Jinja settings that keep users' text harmless in HTML and SVG."""

from typing import Any

import jinja2
from markupsafe import Markup

from benchfleet_shared.text.sanitize import without_controls


def escaping_environment(*loaders: jinja2.BaseLoader) -> jinja2.Environment:
    """Returns an environment that escapes every value, and fails on an undefined name."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_remove_controls,
    )


def _remove_controls(value: Any) -> Any:
    """Replaces control characters, which escaping keeps and which can reorder a line."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return without_controls(value) if plain and not value.isprintable() else value
