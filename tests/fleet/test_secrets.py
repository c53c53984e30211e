"""Secrets: who gets them, and where they never show."""

import io
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_agent.worker.reporting.masking import Masker
from benchfleet_shared.v1 import agent_pb2
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.programs import benchctl, run, verdicts_of
from tests.support.repos import ONCE

VALUE = "hf_0123456789abcdef"
SECRETS = ["abab-key", "b-keyring", "line one\nline two"]


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.sampled_from([*SECRETS, "ab", "a", "ring", "b-key", "line ", "\n", "x"]), max_size=8
    ),
    st.lists(st.integers(0, 70), max_size=8),
)
def test_a_stream_is_masked_alike_wherever_it_is_cut(words, cuts):
    whole, masker = "".join(words).encode(), Masker(SECRETS)
    stream, ends = masker.stream(), [0, *sorted(cuts), len(whole) + 70]
    fed = b"".join(stream.feed(whole[a:b]) for a, b in zip(ends, ends[1:], strict=False))  # noqa: RUF007
    masked = fed + stream.feed(b"", last=True)
    assert masked == masker.mask(whole)
    assert not any(line.encode() in masked for each in SECRETS for line in each.splitlines())


def test_secrets_are_set_listed_and_removed_and_stored_encrypted(fleet, repo):
    name = fleet.add(repo.with_change())

    def set_to(value, secret="HF_TOKEN"):
        return benchctl("secrets", "set", name, secret, env=fleet.env, stdin=value)

    assert set_to(f"{VALUE}\n".encode()).code == 0
    set_to(b"abc").refused(2, "cannot be masked")
    set_to(b"").refused(2, "no value")
    mistaken = set_to(b"long enough", f"TOKEN={VALUE}")
    mistaken.refused(2, "a valid variable name")

    listed = fleet.ctl("secrets", "list", name, "--json")
    assert [each["name"] for each in listed.json] == ["HF_TOKEN"]
    stored = b"".join(e.read_bytes() for e in fleet.coordinator.data_dir.glob("benchfleet.db*"))
    assert VALUE.encode() not in stored
    assert VALUE not in listed.stdout + mistaken.stderr + fleet.coordinator.log
    assert (fleet.coordinator.data_dir / "secrets.key").stat().st_mode & 0o777 == 0o600

    fleet.ctl("secrets", "remove", name, "HF_TOKN").refused(2, "did you mean 'HF_TOKEN'")
    assert fleet.ctl("secrets", "remove", name, "HF_TOKEN").code == 0


def test_a_job_gets_the_secrets_that_it_names_and_shows_none(fleet, repo, tmp_path, latch):
    build = f"""
        echo "$HF_TOKEN ${{OTHER-unset}}" > {tmp_path}/seen; echo "token: $HF_TOKEN" > kept.txt
        printf 'split %s' "${{HF_TOKEN:0:9}}"; {latch.script}; echo "${{HF_TOKEN:9}} done"
    """
    measured = (
        'echo "of-$HF_TOKEN 5" > values; bash harness.sh; echo $HF_TOKEN >&2; exit $BENCH_ROUND'
    )
    repo.with_change(
        build=build, run=measured, secrets=["HF_TOKEN"], artifacts="kept.txt", sides="head",
        allow_exit=[1],
    )  # fmt: skip
    name = fleet.add(repo)
    fleet.set_secret(name, "HF_TOKEN", VALUE)
    fleet.set_secret(name, "OTHER", "not for this suite")
    run_id = fleet.submit(name)
    # The first half has been read, and all before it sent, when the second is printed.
    for chunk in fleet.client.log(run_id, follow=True):
        if b"split " in chunk.data:
            latch.open()
    finished = fleet.wait(run_id)

    assert (tmp_path / "seen").read_text() == f"{VALUE} unset\n"
    assert "split *** done" in fleet.log(run_id)
    assert list(verdicts_of(finished.jobs[0])) == ["of-***"]
    assert "***" in finished.jobs[0].failure.output
    fleet.ctl("runs", "artifacts", run_id, f"--download={tmp_path}")
    assert (tmp_path / "head/kept.txt").read_text() == "token: ***\n"
    for path in fleet.coordinator.data_dir.rglob("*"):
        assert path.is_dir() or VALUE[:9].encode() not in path.read_bytes(), path


def test_an_untrusted_commit_gets_none_and_a_lost_key_is_said(new_fleet, repo, tmp_path):
    fleet = new_fleet()
    fleet.start_agent("willing", "--allow-untrusted")
    repo.with_change(build="echo it is ${HF_TOKEN-unset}", secrets="HF_TOKEN", measure=ONCE)
    name = fleet.add(repo)
    fleet.set_secret(name, "HF_TOKEN", VALUE)

    untrusted = fleet.wait(fleet.submit(name, head=repo.pull_request()))
    assert "it is unset" in fleet.log(untrusted.id)
    assert "gets no secrets" in untrusted.caveats[0]

    fleet.coordinator.close()
    (fleet.coordinator.data_dir / "secrets.key").unlink()
    fleet.start_coordinator()
    fleet.client = fleet.client_with(fleet.token)
    failed = fleet.wait(fleet.submit(name, head="main"))
    assert failed.state == pb.STATE_FAILED
    assert re.search("HF_TOKEN is not set.*see `benchctl secrets`", failed.jobs[0].failure.message)
    assert "secret_unreadable" in fleet.coordinator.log


def test_compare_takes_secrets_from_the_environment(repo):
    repo.with_change(build="echo it is $HF_TOKEN", secrets="HF_TOKEN", measure=ONCE)
    compare = "compare", "main", "change", "--verbose"
    benchctl(*compare, cwd=repo.path, env={"HF_TOKEN": ""}).refused(2, "export it")
    assert "it is ***" in benchctl(*compare, cwd=repo.path, env={"HF_TOKEN": VALUE}).stderr


def test_no_part_of_a_secret_is_quoted_in_an_error(fleet, repo):
    name = fleet.add(repo.with_change(run="echo using token $HF_TOKEN", secrets="HF_TOKEN"))
    fleet.set_secret(name, "HF_TOKEN", VALUE * 5)
    failed = fleet.wait(fleet.submit(name))
    assert "using token ***" in failed.jobs[0].failure.message
    assert VALUE not in str(failed) + fleet.log(failed.id)

    repo.pull_request()
    fleet.ctl("runs", "retry", failed.id).refused(2, "has left every branch")


def test_a_secret_is_found_in_maps_across_reads_and_in_utf_16():
    masker = Masker([VALUE])
    outcome = agent_pb2.Outcome(former_names={f"a {VALUE}": f"b {VALUE}", "c": "d"})
    masker.scrub(outcome)
    assert outcome == agent_pb2.Outcome(former_names={"a ***": "b ***", "c": "d"})
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        assert masker.is_in_file(io.BytesIO(bytes((1 << 20) - 5) + VALUE.encode(encoding)))
    assert not masker.is_in_file(io.BytesIO(VALUE[:-1].encode()))


def test_a_binary_artifact_is_kept_whole_or_left_out_with_the_reason(fleet, repo):
    build = r"""
        printf '\0\377%s' "$HF_TOKEN" > leaks.bin; printf '\0\377clean' > clean.bin
        echo "$HF_TOKEN" > note.txt
    """
    files = {"artifacts": ["*.bin", "*.txt"], "sides": "head", "measure": ONCE}
    name = fleet.add(repo.with_change(build=build, secrets="HF_TOKEN", **files))
    fleet.set_secret(name, "HF_TOKEN", VALUE)
    finished = fleet.wait(fleet.submit(name))
    [job] = finished.jobs
    paths = [each.path for each in fleet.client.artifacts(finished.id)]
    kept = {path: b"".join(fleet.client.read_artifact(job.id, path)) for path in paths}
    assert kept == {"head/clean.bin": b"\0\xffclean", "head/note.txt": b"***\n"}
    assert "head/leaks.bin was left out: it holds a secret" in " ".join(job.caveats)
    assert "head/note.txt holds a secret, which is masked" in " ".join(job.caveats)


def test_a_restore_without_the_key_says_so_until_the_key_is_back(new_fleet, repo, tmp_path):
    old = new_fleet(name="old")
    name = old.add(repo.with_change())
    old.set_secret(name, "HF_TOKEN", VALUE)
    old.ctl("backup", tmp_path / "fleet.tar")
    restore = [f"--data-dir={tmp_path}/new", f"--restore={tmp_path}/fleet.tar"]
    restored = run("benchfleet-coordinator", *restore)
    assert "1 secret cannot be decrypted" in restored.stderr
    assert "secrets.key was missing" in restored.stderr

    new = new_fleet(name="new")
    assert "1 secret cannot be decrypted" in new.coordinator.log
    listed = new.ctl("secrets", "list", name)
    assert ("unreadable" in listed.stdout, "--secrets-key" in listed.stderr) == (True, True)
    new.coordinator.close()
    new.restart_with(f"--secrets-key={old.coordinator.data_dir}/secrets.key")
    assert [each["unreadable"] for each in new.ctl("secrets", "list", name, "--json").json] == [
        False
    ]


def test_secrets_that_overlap_or_are_in_utf_16_leave_nothing_in_a_log():
    masker = Masker(["abcd1234", "1234wxyz"])
    assert masker.mask(b"<abcd1234wxyz>") == b"<***>"
    assert masker.mask("abcd1234".encode("utf-16-le")) == b"***\0"
