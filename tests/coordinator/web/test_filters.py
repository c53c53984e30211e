"""The functions that the dashboard's templates call."""

import pytest

from benchfleet_coordinator.web.dashboard import filters
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import jobs_pb2


@pytest.mark.parametrize("mode", Mode)
def test_every_mode_but_the_default_is_labelled_with_its_name(mode):
    label = filters.mode_label(enum_number(mode, jobs_pb2.Mode))
    assert label == ("" if mode == Mode.INTERLEAVED else mode)
