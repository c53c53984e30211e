"""The Jinja environment in which `layout.html` and the macros work."""

import jinja2

from benchfleet_shared.charts import rows
from benchfleet_shared.charts.labels import side_names
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.pages import facts, figures
from benchfleet_shared.reports import causes, links, markdown, phrases
from benchfleet_shared.reports.templating import escaping_environment
from benchfleet_shared.text.metrics import metric_label
from benchfleet_shared.text.quantities import format_value, plural


def page_environment(*loaders: jinja2.BaseLoader) -> jinja2.Environment:
    """Returns an environment in which the templates of `loaders` can use this package's."""
    jinja = escaping_environment(*loaders, jinja2.PackageLoader(__package__))
    jinja.policies["json.dumps_kwargs"] = {"sort_keys": True, "separators": (",", ":")}
    jinja.globals.update(
        causes=causes,
        cell_label=cell_label,
        commit_link=facts.commit_link,
        figures=figures,
        findings=rows.findings,
        format_value=format_value,
        flame_graph_anchor=links.flame_graph_anchor,
        headline=markdown.headline,
        format_time=facts.format_time,
        metric_label=metric_label,
        outcome=facts.outcome,
        plural=plural,
        sentence=facts.sentence,
        side_names=side_names,
        split_rows=facts.split_rows,
        state_word=facts.state_word,
        phrases=phrases,
    )
    return jinja
