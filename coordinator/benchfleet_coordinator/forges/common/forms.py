"""Finds the JSON in a webhook's body."""

from urllib.parse import unquote_to_bytes

from benchfleet_shared.errors import InputError


def json_of(body: bytes, content_type: str | None) -> bytes:
    """The JSON in a body, which a hook may be set to send as a form."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    # curl and urllib label whatever they send as a form.
    if media_type != "application/x-www-form-urlencoded" or body.lstrip().startswith(b"{"):
        return body
    for field in body.split(b"&"):
        name, _, value = field.partition(b"=")
        if name == b"payload":
            return unquote_to_bytes(value.replace(b"+", b" "))
    raise InputError("the form has no `payload` field; set the hook's content type to JSON")
