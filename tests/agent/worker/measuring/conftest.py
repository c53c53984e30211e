import contextlib
import itertools

import pytest

from tests.agent.worker.measuring.jobs import Job


@pytest.fixture
def new_job(tmp_path):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def new(*arguments, **options):
            folder = tmp_path / str(next(numbers))
            folder.mkdir()
            return stack.enter_context(Job(folder, *arguments, **options))

        yield new
