import pytest

from tests.coordinator.notifications.receivers import Webhook


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook
