"""What all requests to the dashboard share."""

import asyncio

import jinja2

from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.pages.templating import site_environment
from benchfleet_coordinator.web.dashboard import filters, row_selection, sparklines, urls
from benchfleet_coordinator.web.dashboard.assets import Assets
from benchfleet_shared.reports import batches
from benchfleet_shared.reports.markdown import job_headline

# Fewer than the database has readers, so that browsers cannot keep agents waiting.
_MAX_CONCURRENT_READS = 2


class AppState:
    """The dashboard's dependencies, templates and assets."""

    def __init__(self, services: Services, is_https: bool, stopping: asyncio.Event) -> None:
        self.services = services
        self.is_https = is_https
        self.stopping = stopping
        """Set when the server begins to shut down."""
        self.assets = Assets(services.data_dir / "assets")
        self.limiter = asyncio.Semaphore(_MAX_CONCURRENT_READS)
        """Held while a request reads the database or renders a page."""
        # The prefix keeps a sibling domain from setting the cookie; it works only with https.
        self.cookie_name = "__Host-benchfleet" if is_https else "benchfleet"
        self.templates = site_environment(jinja2.PackageLoader(__package__))
        self.templates.auto_reload = False
        self.templates.globals.update(
            assets=f"/assets/{self.assets.version}",
            batches=batches,
            job_headline=job_headline,
            filters=filters,
            row_selection=row_selection,
            sparkline=sparklines.sparkline,
            urls=urls,
        )
