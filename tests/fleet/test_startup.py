"""Starting the daemons, and their settings."""

import http.client
import signal
import socket
import sqlite3

import pytest

from tests.support.programs import benchctl, run

ANY_PORTS = ["--grpc-listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"]


def coordinator(data_dir, *options, **env):
    return run("benchfleet-coordinator", "--data-dir", data_dir, *options, env=env)


def test_healthz_answers(fleet):
    connection = http.client.HTTPConnection(fleet.listeners["http"])
    connection.request("GET", "/healthz")
    assert connection.getresponse().status == 200


def test_a_restart_keeps_the_token_and_the_queue(new_fleet, repo):
    fleet = new_fleet()
    run_id = fleet.submit(repo.with_change())
    fleet.coordinator.signal(signal.SIGTERM)
    assert fleet.coordinator.process.wait() == 0
    fleet.start_coordinator()
    assert (fleet.coordinator.data_dir / "admin.token").read_text().strip() == fleet.token
    assert fleet.ctl("runs", "show", run_id, "--json").json["state"] == "queued"


def test_a_deleted_admin_token_is_replaced(new_fleet):
    fleet = new_fleet()
    path = fleet.coordinator.data_dir / "admin.token"
    fleet.coordinator.close()
    path.unlink()
    fleet.start_coordinator()
    assert fleet.ctl("tokens", "list", BENCHFLEET_TOKEN=path.read_text()).code == 0


@pytest.mark.parametrize("listener", ["grpc", "http"])
def test_a_port_in_use_is_named(fleet, tmp_path, listener):
    taken = fleet.listeners[listener]
    result = coordinator(tmp_path, *ANY_PORTS, f"--{listener}-listen={taken}")
    result.refused(2, taken, "in use", f"--{listener}-listen")
    assert len(result.stderr.splitlines()) == 1


def test_bad_settings_are_refused_before_anything_listens(tmp_path):
    coordinator(tmp_path, "--grpc-listen=0.0.0.0:0").refused(2, "--tls-cert", "--behind-proxy")
    coordinator(tmp_path, "--grpc-listen=7420").refused(2, "HOST:PORT")
    coordinator(tmp_path, *ANY_PORTS, "--lease=30").refused(2, "give it a unit")
    coordinator(tmp_path, *ANY_PORTS, "--tls-cert=a", "--tls-key=b").refused(2, "PEM")
    coordinator(tmp_path, *ANY_PORTS, "--database-url=mysql://x").refused(2, "SQLite")
    (tmp_path / "file").touch()
    coordinator(tmp_path / "file").refused(2, "--data-dir")


def test_a_database_that_is_not_ours_is_left_as_it_is(tmp_path):
    path = tmp_path / "benchfleet.db"
    path.write_text("not a database " * 100)
    coordinator(tmp_path, *ANY_PORTS).refused(2, "restore a backup")
    assert path.read_text() == "not a database " * 100

    path.unlink()
    with sqlite3.connect(path) as database:
        database.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    coordinator(tmp_path, *ANY_PORTS).refused(2, "newer benchfleet")


def test_a_coordinator_that_is_down_is_exit_code_3():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for command in (["runs", "list"], ["logs", "abc", "-f"], ["runs", "show", "abc", "--wait"]):
            result = benchctl("--coordinator", address, "--token=x", *command)
            result.refused(
                3, f"cannot reach the coordinator at {address}", "start benchfleet-coordinator"
            )


def test_two_agents_cannot_share_a_data_directory(fleet):
    options = ["--coordinator", fleet.address, "--data-dir", fleet.agent.data_dir]
    run("benchfleet-agent", *options).refused(2, "another agent", "--data-dir")


def test_a_flag_beats_a_variable_beats_the_config_file(fleet, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f'[benchctl]\ncoordinator = "{fleet.address}"\ntoken = "{fleet.token}"\n')
    env = {"BENCHFLEET_CONFIG": str(config)}
    assert benchctl("repos", "list", env=env).code == 0
    env["BENCHFLEET_TOKEN"] = "wrong"
    assert benchctl("repos", "list", env=env).code == 2
    assert benchctl("--token", fleet.token, "repos", "list", env=env).code == 0

    config.write_text('[benchctl]\ncordinator = "x"\n')
    benchctl("repos", "list", env=env).refused(2, "did you mean 'coordinator'")
