"""The Jinja environment of the dashboard and the published site."""

import jinja2

from benchfleet_coordinator.pages import scoreboard, trend_tables
from benchfleet_shared.pages.templating import page_environment


def site_environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    """Returns the shared pages' environment, in which `macros/history.html` works too."""
    jinja = page_environment(loader, jinja2.PackageLoader(__package__))
    jinja.globals.update(
        cell_state=scoreboard.cell_state,
        scoreboard_rows=scoreboard.rows,
        listed_step_row=trend_tables.listed_step_row,
        trend_view=trend_tables.trend_view,
    )
    return jinja
