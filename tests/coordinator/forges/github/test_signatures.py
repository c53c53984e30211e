import hmac
from urllib.parse import urlencode

import pytest

from benchfleet_coordinator.forges.common.forms import json_of
from benchfleet_coordinator.forges.github.signatures import verify
from benchfleet_shared.errors import InputError

BODY = '{"title": "a+b & 100% é"}'.encode()
FORM = "application/x-www-form-urlencoded"


def sign(secret, body=BODY, algorithm="sha256"):
    return f"{algorithm}={hmac.new(secret.encode(), body, algorithm).hexdigest()}"


def test_a_body_signed_with_the_secret_is_accepted():
    assert verify("sécret", BODY, sign("sécret"))


@pytest.mark.parametrize(
    "header",
    [
        None,
        "",
        "sha256=",
        "sha256=é",
        sign("other"),
        sign("secret")[:-1],
        sign("secret", BODY + b"\n"),
        sign("secret", algorithm="sha1"),
    ],
)
def test_any_other_signature_is_refused(header):
    assert not verify("secret", BODY, header)


def test_an_empty_secret_accepts_nothing():
    assert not verify("", BODY, sign(""))


def test_a_form_gives_the_same_json_as_a_plain_body():
    form = urlencode({"other": "field", "payload": BODY}).encode()
    assert json_of(form, f"{FORM.upper()}; charset=utf-8") == BODY
    assert {json_of(BODY, each) for each in ("application/json", FORM, None)} == {BODY}


def test_a_form_without_a_payload_is_bad_input():
    with pytest.raises(InputError, match="payload"):
        json_of(b"other=field", FORM)
