"""The Jinja environment in which `layout.html` and the macros work."""

from typing import Any

import jinja2
from markupsafe import Markup

from benchfleet_shared.charts import rows
from benchfleet_shared.charts.labels import side_names
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.pages import facts, figures, scoreboard, trends
from benchfleet_shared.reports import markdown, phrases
from benchfleet_shared.text.quantities import format_value, plural
from benchfleet_shared.text.sanitize import without_controls


def environment(*loaders: jinja2.BaseLoader) -> jinja2.Environment:
    """The templates of `loaders` can extend and import those of this package."""
    jinja = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_harmless,
    )
    jinja.policies["json.dumps_kwargs"] = {"sort_keys": True, "separators": (",", ":")}
    jinja.globals.update(
        cell_label=cell_label,
        commit_link=facts.commit_link,
        figures=figures,
        findings=rows.findings,
        format_value=format_value,
        headline=markdown.headline,
        moment=facts.moment,
        outcome=facts.outcome,
        plural=plural,
        scoreboard_rows=scoreboard.rows,
        sentence=facts.sentence,
        side_names=side_names,
        split_rows=facts.split_rows,
        state_word=facts.state_word,
        step_row=trends.step_row,
        trend_view=trends.view,
        phrases=phrases,
    )
    return jinja


def _harmless(value: Any) -> Any:
    """Escaping leaves the characters that reorder a line."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return without_controls(value) if plain and not value.isprintable() else value
