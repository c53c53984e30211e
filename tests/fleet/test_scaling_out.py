"""Several coordinators on PostgreSQL and S3; and the way there from SQLite."""

import signal
import tarfile

import pytest

from benchctl.client.history import SeriesQuery
from benchfleet_shared.errors import AuthenticationError
from tests.support.bridge import Bridged
from tests.support.programs import Fleet, run, until, verdicts_of
from tests.support.repos import ONCE


def shared_by_all(postgres, s3, folder):
    return [
        f"--database-url={postgres.new_database()}",
        f"--blob-url={s3.new_prefix()}",
        f"--admin-token={folder}/admin.token",
        f"--secrets-key={folder}/secrets.key",
    ]


def test_an_agent_a_follower_and_a_webhook_may_each_reach_any_coordinator(
    postgres, s3, tmp_path, latch, monkeypatch
):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    options = shared_by_all(postgres, s3, tmp_path)
    with Bridged(tmp_path, *options) as bridge:
        first = bridge.fleet
        until(lambda: "on_duty" in first.coordinator.log)
        env, listen = bridge.github.token_env(), "--http-listen=127.0.0.1:0"
        second = bridge.enter_context(Fleet(tmp_path, listen, *options, env=env, name="second"))
        second.start_agent("box")
        bridge.github.webhook_url = f"http://{second.listeners['http']}/webhooks/github"
        sha = bridge.prepare(build=f"echo before; {latch.script}; echo $TOKEN", secrets="TOKEN")
        first.set_secret("acme/parser", "TOKEN", "set at the first")
        bridge.send(bridge.remote.open_pull(sha))
        [started] = bridge.runs()

        leaver = first.new_token("read", name="leaver")
        watching = second.client_with(leaver).watch(started.id)
        next(watching)
        first.ctl("tokens", "revoke", "leaver")
        with pytest.raises(AuthenticationError):
            list(watching)

        following = first.client.log(started.id, follow=True)
        until(lambda: b"before" in next(following).data)
        assert "on_duty" not in second.coordinator.log
        first.coordinator.signal(signal.SIGKILL)
        bridge.fleet = second
        latch.open()

        assert "1 regressed" in bridge.report("regressed").body
        assert "before\n***\n" in second.log(started.id)
        assert len(second.job(started.id).attempts) == 1
        assert "Traceback" not in first.coordinator.log + second.coordinator.log


def test_a_live_backup_moves_to_postgres_and_back(new_fleet, postgres, s3, repo, tmp_path):
    small = new_fleet()
    small.start_agent("box")
    name = small.add(repo.with_change(artifacts="values"))
    small.set_secret(name, "TOKEN", "a secret's value")
    done = small.wait(small.submit(name))
    small.ctl("agents", "drain", "box")
    small.new_token("read", name="what only SQLite holds: \0")
    waiting = small.submit(name)
    (tmp_path / "secrets.key").write_bytes(
        (small.coordinator.data_dir / "secrets.key").read_bytes()
    )

    def all_that_is_kept(fleet):
        client = fleet.client_with(small.token)
        series = SeriesQuery(name)
        return [
            client.run(done.id),
            [each.data for each in client.log(done.id, follow=False)],
            list(client.read_artifact(done.jobs[0].id, "head/values")),
            list(client.export_history(series)),
            client.series(series),
        ]

    def restore(archive, *options):
        return run("benchfleet-coordinator", f"--restore={archive}", *options, env=s3.env)

    assert small.ctl("backup", tmp_path / "small.tar").code == 0
    assert (tmp_path / "small.tar").stat().st_mode & 0o777 == 0o600
    with tarfile.open(tmp_path / "small.tar") as tar:
        assert {each.split("/")[0] for each in tar.getnames()} == {"blobs", "benchfleet.db"}
    options = [*shared_by_all(postgres, s3, tmp_path), f"--data-dir={tmp_path}/large"]
    (tmp_path / "torn.tar").write_bytes((tmp_path / "small.tar").read_bytes()[:-9000])
    restore(tmp_path / "torn.tar", *options).refused(2, "not a complete backup")
    assert restore(tmp_path / "small.tar", *options).code == 0
    restore(tmp_path / "small.tar", *options).refused(2, "already holds data")

    large = new_fleet(*options[:-1], env=s3.env, name="large")
    assert all_that_is_kept(large) == all_that_is_kept(small)
    large.start_agent("bigger")
    assert verdicts_of(large.wait(waiting).jobs[0])["parse"] == "regressed"

    assert large.ctl("backup", tmp_path / "large.tar").code == 0
    assert restore(tmp_path / "large.tar", f"--data-dir={tmp_path}/again").code == 0
    assert all_that_is_kept(new_fleet(name="again")) == all_that_is_kept(large)


def test_a_backup_that_lacks_a_blob_says_so_and_replaces_no_whole_one(new_fleet, repo, tmp_path):
    fleet, archive = new_fleet(), tmp_path / "fleet.tar"
    fleet.start_agent("box")
    run_id = fleet.wait(fleet.submit(repo.with_change(artifacts="values", measure=ONCE))).id
    assert fleet.ctl("backup", archive).code == 0
    whole = archive.read_bytes()
    [(key,)] = fleet.sql("SELECT blob_key FROM chunks WHERE path = 'head/values'")
    (fleet.coordinator.data_dir / "blobs" / key).unlink()

    fleet.ctl("backup", archive).refused(3, key, "fleet.tar.partial")

    assert archive.read_bytes() == whole
    restoring = [f"--restore={archive}.partial", f"--data-dir={tmp_path}/again"]
    assert run("benchfleet-coordinator", *restoring).code == 0
    again = new_fleet(name="again")
    again.ctl("runs", "artifacts", run_id, f"--download={tmp_path}/got").refused(2, "is gone")
    assert "restore" in [each["action"] for each in again.ctl("audit", "--json").json]
