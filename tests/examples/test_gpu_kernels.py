import pytest

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.bridge import NAME
from tests.support.cards import Cards, card
from tests.support.hub import FakeHub

CHARTS = [
    f"media/benchfleet/{chart}-{scheme}.svg"
    for chart in ("latency", "throughput", "race")
    for scheme in ("light", "dark")
]


@pytest.fixture
def hub(monkeypatch):
    with FakeHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


def test_each_kernel_is_measured_on_a_gpu_and_shown_in_its_hub_repository(hub, project, tmp_path):
    # The old workflow has been at the second.
    readmes = {"relu": "# relu\n", "pooling": "# pooling\n\n### Performance\n\nOld images.\n"}
    relu, pooling = (
        hub.add_repository(f"kernels-community/{name}", "kernel", {"README.md": text})
        for name, text in readmes.items()
    )
    team = project("gpu-kernels")
    fleet = team.fleet
    team.register()
    fleet.set_secret(NAME, "HF_TOKEN", hub.token)
    team.start_agent("cpu-only")

    def released(title, **facts):
        return team.send(team.remote.workflow_run("Build Release", title, **facts))

    # Only a release that succeeded, and whose title names a kernel, starts a run.
    assert "skipped" in released("Update the build matrix")
    assert "not a success" in released("relu: vectorise", conclusion="failure")
    assert not team.runs()

    # A newer run cancels the older one of its own kernel, however either was started.
    released("relu: vectorise")
    released("pooling: use running sums")
    team.by_hand(kernel="relu")
    assert [run.inputs["kernel"] for run in team.runs()] == ["relu", "pooling", "relu"]
    assert team.states() == ["cancelled", "queued", "queued"]
    _, after_release, by_hand = team.runs()
    assert "GPU" in fleet.job(by_hand.id).waiting.reason

    team.start_agent("gpu", env=Cards(tmp_path / "cards.json").install(card("GPU-a")).env)
    assert fleet.published(after_release.id).state == pb.STATE_SUCCEEDED
    fleet.published(by_hand.id)

    [job] = team.shown(by_hand.id)["jobs"]
    assert (job["agent"], [gpu["uuid"] for gpu in job["gpus"]]) == ("gpu", ["GPU-a"])
    assert "GPU-a (unused: this stand-in computes on the CPU)" in fleet.log(by_hand.id)
    assert job["variants"] == {"base": "reference", "head": "kernel"}
    assert {row["name"]: row["verdict"] for row in job["benchmarks"] if row["primary"]} == {
        f"ReluWorkloads.{size}": "improved" for size in ("small", "medium", "large")
    }

    for repository, own, other in ((relu, "Relu", "Pooling"), (pooling, "Pooling", "Relu")):
        readme = repository.files["README.md"].decode()
        assert (f"{own}Workloads.large" in readme, other in readme) == (True, False)
        assert readme.count("# Performance") == 1
        for chart in CHARTS:
            assert chart in readme
            assert f"{own}Workloads.large".encode() in repository.files[chart]
    assert len({relu.files[chart] for chart in CHARTS}) == len(CHARTS)

    # The next release replaces the charts, and adds no second section.
    relu.commit({"README.md": relu.files["README.md"] + b"\n## Usage\n"})
    released("relu: unroll")
    fleet.published(team.runs()[-1].id)
    readme = relu.files["README.md"].decode()
    headings = [line for line in readme.split("\n") if line.startswith("#")]
    assert headings == ["# relu", "## Performance", "## Usage"]
    assert readme.count(CHARTS[0]) == 1
    assert (len(relu.commits), len(pooling.commits)) == (4, 2)
