import pytest

from tests.support.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def _browser():
    if not CHROMIUM:
        yield None
        return
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(_browser, needs):
    needs(_browser, "chromium")
    return _browser
