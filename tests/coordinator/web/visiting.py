"""The dashboard over plain HTTP."""

import html
import re
import ssl
from functools import cache

import httpx

from benchctl.client.history import SeriesQuery
from benchfleet_shared.v1.history_pb2 import Point, Record, Series


@cache
def _unused_tls():
    """httpx would load every authority for each client."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Visitor(httpx.Client):
    def __init__(self, fleet):
        super().__init__(
            base_url=url_of(fleet), verify=_unused_tls(), trust_env=False, timeout=None
        )

    def signed_in(self, token):
        self.token = token
        assert self.post("/sign-in", data={"token": token}).status_code == 303
        return self

    def form_key(self):
        return re.search(r'name="key" value="(\w+)"', self.get("/sign-in").text)[1]

    def send_form(self, address, fields=None):
        return self.post(address, data={"key": self.form_key(), **(fields or {})})

    def read(self, address):
        return words(self.get(address).raise_for_status())

    def links(self, address):
        page = self.get(address).raise_for_status().text
        return [html.unescape(each) for each in re.findall(r'<a [^>]*href="(/[^"]*)"', page)]


def url_of(fleet):
    return f"http://{fleet.listeners['http']}"


def words(response):
    """What a page says."""
    text = re.sub(r"<script.*?</script>|<[^>]*>", "", response.text, flags=re.S)
    return " ".join(html.unescape(text).split())


def job_url(run, index=0):
    return f"/runs/{run.id}/jobs/{run.jobs[index].id}"


def asks_to_sign_in(response):
    return response.status_code == 303 and response.headers["location"].startswith("/sign-in")


def set_public(fleet, name, public=True):
    fleet.client.update_repository(name, public=public)


def revoke(fleet, token):
    fleet.client.revoke_token(token)


def cancel(fleet, run_id):
    fleet.client.cancel(run_id)


def import_series(fleet, name, benchmark, values, host="host"):
    """Returns the series' id. The host changes where the values pass 1.5."""
    series = Series(
        suite="old",
        benchmark=benchmark,
        metric="time",
        unit="s",
        better="BETTER_LOWER",
        primary=True,
    )
    records = [
        Record(
            series=series,
            point=Point(
                value=value,
                measured_at={"seconds": 1_600_000_000 + 3600 * index},
                environment={host: "rack-9" if value > 1.5 else "rack-1"},
            ),
        )
        for index, value in enumerate(values)
    ]
    fleet.client.import_history(name, records)
    return fleet.client.series(SeriesQuery(name, benchmark=benchmark)).series[0].id
