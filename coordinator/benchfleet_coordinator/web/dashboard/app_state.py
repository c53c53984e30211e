"""What all requests to the dashboard share."""

import asyncio

import jinja2

from benchfleet_coordinator.pages.templating import site_environment
from benchfleet_coordinator.web.dashboard import filters, sparklines, urls
from benchfleet_coordinator.web.dashboard.assets import Assets
from benchfleet_coordinator.web.services import Services
from benchfleet_shared.reports.markdown import job_headline

# Fewer than the database has readers, so that browsers cannot keep agents waiting.
_AT_A_TIME = 2


class AppState:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.assets = Assets(services.settings.data_dir / "assets")
        self.turns = asyncio.Semaphore(_AT_A_TIME)
        self.is_https = bool(services.settings.tls or services.settings.behind_proxy)
        # The prefix keeps a sibling domain from planting the cookie; it works only with https.
        self.cookie = "__Host-benchfleet" if self.is_https else "benchfleet"
        self.templates = site_environment(jinja2.PackageLoader(__package__))
        self.templates.auto_reload = False
        self.templates.globals.update(
            assets=f"/assets/{self.assets.version}",
            job_headline=job_headline,
            filters=filters,
            sparkline=sparklines.sparkline,
            urls=urls,
        )
