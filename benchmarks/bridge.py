"""How quickly the GitHub bridge answers, against a fake GitHub on loopback.

python -m benchmarks.bridge
"""

import http.client
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from tests.support.bridge import Bridged
from tests.support.programs import until

BURST, SENDERS = 500, 8
# A real pull_request payload's size.
PADDING = {f"field_{n}": "x" * 60 for n in range(330)}


def burst(bridge: Bridged) -> list[float]:
    """Each on a new connection, as GitHub sends them, while the earlier ones are acted on."""
    events = [bridge.remote.label(1, f"label-{n % 5}") for n in range(BURST)]
    requests = [bridge.github.signed(e._replace(payload=e.payload | PADDING)) for e in events]

    def send(request: tuple[dict[str, str], bytes]) -> float:
        started = time.perf_counter()
        connection = http.client.HTTPConnection(bridge.fleet.listeners["http"])
        connection.request("POST", "/webhooks/github", request[1], request[0])
        assert connection.getresponse().status == 202
        connection.close()
        return time.perf_counter() - started

    with ThreadPoolExecutor(SENDERS) as pool:
        return list(pool.map(send, requests))


def result_to_comment(bridge: Bridged, number: int, sha: str) -> float:
    bridge.send(bridge.remote.open_pull(sha))
    until(lambda: any("regressed" in each.body for each in bridge.ours(number)))
    return (
        bridge.report(number=number).updated_at
        - bridge.runs()[-1].finished_at.ToMicroseconds() / 1e6
    )


def main() -> None:
    os.environ.update(OWN_IDENTITY)
    with (
        tempfile.TemporaryDirectory() as name,
        Bridged(Path(name), app=True, validate=False) as bridge,
    ):
        sha = bridge.prepare()
        bridge.fleet.start_agent("agent")
        delays = []
        for number in range(1, 11):
            delays.append(result_to_comment(bridge, number, sha))
            time.sleep(6)  # GitHub asks for a second between writes, and a run makes six.
        median, slowest = statistics.median(delays) * 1e3, max(delays) * 1e3
        print(f"result to comment: median {median:.0f} ms, slowest of 10 {slowest:.0f} ms")
        cuts = [cut * 1e3 for cut in statistics.quantiles(burst(bridge), n=100)]
        print(f"{BURST} webhooks, {SENDERS} at once: p50 {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms")


if __name__ == "__main__":
    main()
