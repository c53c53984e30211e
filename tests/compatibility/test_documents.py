"""The comparison of JSON documents, on which the other tests here rely."""

import pytest

from tests.compatibility.documents import fields_of, lost_fields, lost_values

OLD = {"jobs": [{"rounds": 1, "gate": None, "waiting": {"reason": "no agent"}}]}


def with_job(**fields):
    return {"jobs": [OLD["jobs"][0] | fields]}


def test_new_fields_and_reworded_sentences_lose_nothing():
    new = with_job(added=1, waiting={"reason": "no agent is online"})
    assert lost_values(OLD, new) == []
    assert lost_fields(fields_of(OLD), new) == []


@pytest.mark.parametrize(
    "new",
    [{}, {"jobs": []}, {"jobs": [{"rounds": 1}]}, with_job(rounds="1"), with_job(rounds=True)],
)
def test_a_missing_field_or_another_type_is_found(new):
    assert lost_values(OLD, new)
    assert lost_fields(fields_of(OLD), new)


@pytest.mark.parametrize(
    "new", [with_job(rounds=2), with_job(gate="passed"), with_job(waiting={"reason": ""})]
)
def test_another_value_is_found(new):
    assert lost_values(OLD, new)
