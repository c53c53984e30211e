"""Fixtures for the coordinator's tests."""

import pytest

from tests.support.store import PopulatedStore


@pytest.fixture
def store(database_url, tmp_path):
    store = PopulatedStore(database_url, tmp_path)
    yield store
    store.database.close()
