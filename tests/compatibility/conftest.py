import pytest

from tests.compatibility.releases import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param
