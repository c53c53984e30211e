import asyncio

import httpx
import pytest

from benchfleet_coordinator.web.api.app import PREFIX, create_api
from tests.coordinator.operations.conftest import (  # noqa: F401
    _populated,
    data,
    services,
    unchanged_services,
)


@pytest.fixture
def api_of():
    """Makes a client of the API over some services. Without a role, it sends no token."""

    def new(over, role=None):
        app = create_api(over, stopping=asyncio.Event())
        headers = {"Authorization": f"Bearer {role}-secret"} if role else {}
        transport = httpx.ASGITransport(app)
        return httpx.AsyncClient(transport=transport, base_url=f"http://a{PREFIX}", headers=headers)

    return new
