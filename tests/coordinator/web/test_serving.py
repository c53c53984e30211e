"""A coordinator of its own: its first pages, and the demo's."""

import json
import signal
import subprocess
import sys

import httpx

from tests.coordinator.web.visiting import asks_to_sign_in, words
from tests.support.cards import Cards, card
from tests.support.programs import BIN, until


def test_starting_loads_none_of_the_pages():
    code = "import sys, benchfleet_coordinator.web.routes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "web.dashboard" not in loaded
    assert "jinja2" not in loaded


def test_a_new_fleet_behind_a_proxy_says_what_to_do_and_then_shows_its_gpus(
    new_fleet, visit, tmp_path
):
    fleet = new_fleet("--http-listen=127.0.0.1:0", "--behind-proxy")
    visitor = visit(to=fleet)
    assert asks_to_sign_in(visitor.get("/"))
    cookie = visitor.post("/sign-in", data={"token": fleet.token}).headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert "; Secure" in cookie
    # As the proxy would pass it on.
    visitor.headers["cookie"] = cookie.partition(";")[0]
    assert "benchctl repos add" in visitor.read("/")
    assert "benchctl tokens create --role join" in visitor.read("/agents")
    assert "Nothing is waiting" in visitor.read("/queue")

    fleet.start_agent("box", env=Cards(tmp_path / "cards.json").install(card("GPU-a")).env)
    assert "boxidle GPUs 0: NVIDIA L40S, 48 GiB Driver580.1" in visitor.read("/agents")


def test_while_the_database_fails_a_page_says_so_and_only_the_signed_in_learn_why(new_fleet, visit):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    reader, visitor = visit("read", fleet), visit(to=fleet)

    def told(*clients):
        answers = [each.get("/series/1") for each in clients]
        assert {each.status_code for each in answers} == {503}
        return [words(each) for each in answers]

    fleet.sql("ALTER TABLE series RENAME TO away")
    detailed, brief = told(reader, visitor)
    assert "The database is unavailable (no such table: series)" in detailed
    assert ("cannot answer just now" in brief, "table" in brief) == (True, False)

    fleet.sql("ALTER TABLE logins RENAME TO gone")
    assert told(reader) == [brief]

    fleet.sql("ALTER TABLE gone RENAME TO logins")
    assert "Nothing is waiting" in reader.read("/queue")


def test_the_demo_serves_its_runs_until_it_is_interrupted():
    # A shell's background job starts with Ctrl-C ignored.
    command = ["env", "--default-signal=INT", BIN / "benchctl", "demo", "--serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as demo:
        try:
            way_in = json.loads(demo.stdout.readline())
            assert way_in["url"].startswith("http://127.0.0.1:")
            with httpx.Client(base_url=way_in["url"], trust_env=False, timeout=None) as visitor:
                until(lambda: "Describe the module" in words(visitor.get("/")))
                assert visitor.post("/sign-in", data=way_in).status_code == 303
                assert "Start a run" in words(visitor.get("/"))
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
