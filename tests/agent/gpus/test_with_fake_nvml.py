"""GPUs, with a real fleet and a fake NVML."""

import os

import pytest

from benchfleet_shared.model.gpus import GpuNeed
from benchfleet_shared.v1 import jobs_pb2
from tests.support.cards import GIB, Cards, card
from tests.support.programs import benchctl, until
from tests.support.repos import TAKING_TURNS

ONE_GPU = {"gpus": 1}


@pytest.fixture
def cards(tmp_path):
    return Cards(tmp_path / "cards.json").install(card("GPU-a"))


@pytest.fixture
def gpu_fleet(new_fleet, cards):
    fleet = new_fleet()
    fleet.agent = fleet.start_agent("box", env=cards.env)
    return fleet


def hardware(fleet, name):
    return fleet.ctl("agents", "show", name, "--json").json["hardware"]


def test_the_inventory_has_cards_and_mig_instances_and_heeds_the_agents_own_limit(new_fleet, cards):
    split = card("GPU-b", "NVIDIA A100", instances=[card("MIG-1", "NVIDIA A100 MIG 1g.5gb", 5)])
    cards.install(card("GPU-a"), split, {"uuid": "GPU-c", "name": "GeForce GT 710"})
    fleet = new_fleet()
    fleet.start_agent("all", env=cards.env)
    fleet.start_agent("some", env=cards.env | {"CUDA_VISIBLE_DEVICES": "2,GPU-a"})

    found = hardware(fleet, "all")
    assert (found["gpu_driver"], found["cuda"]) == ("580.1", "12.8")
    assert [
        (g["uuid"], g["memory_bytes"], g["compute_capability"], g["mig"]) for g in found["gpus"]
    ] == [
        ("GPU-a", 48 * GIB, "8.9", False),
        ("MIG-1", 5 * GIB, "8.9", True),
        ("GPU-c", 0, "", False),
    ]
    assert [gpu["uuid"] for gpu in hardware(fleet, "some")["gpus"]] == ["GPU-a", "GPU-c"]
    assert "1 × NVIDIA L40S" in fleet.ctl("agents", "list").stdout


def test_no_driver_is_a_silent_cpu_agent_and_a_broken_one_says_so(new_fleet, cards):
    fleet = new_fleet()
    plain = fleet.start_agent("plain", env=cards.install(init_error=9).env)
    assert "warning" not in plain.log
    assert (hardware(fleet, "plain")["gpus"], hardware(fleet, "plain")["gpu_fault"]) == ([], None)
    fleet.start_agent("upgraded", env=cards.install(init_error=18).env)
    assert "version mismatch" in fleet.ctl("agents", "show", "upgraded").stdout


def test_a_job_sees_just_the_gpus_that_it_asked_for_and_free_ones_first(
    new_fleet, cards, repo, tmp_path
):
    cards.install(
        card("GPU-busy", pids=[1]), card("GPU-small", "NVIDIA L4", 24), card("GPU-x"), card("GPU-y")
    )
    fleet = new_fleet()
    fleet.start_agent("box", env=cards.env)

    def seen_with(runs_on):
        note = f'echo "[${{CUDA_VISIBLE_DEVICES-unset}}]" >> {tmp_path}/seen'
        (tmp_path / "seen").write_text("")
        fleet.measure(repo.with_change(build=note, run=f"{note}; bash harness.sh", runs_on=runs_on))
        return set((tmp_path / "seen").read_text().split())

    assert seen_with({"gpus": {"count": 2, "memory": "40GB"}}) == {"[GPU-x,GPU-y]"}
    assert seen_with({"gpus": {"model": "l4"}}) == {"[GPU-small]"}
    assert seen_with({}) == {"[]"}
    waiting = fleet.submit(repo.with_change(runs_on={"gpus": {"count": 2, "model": "H100"}}))
    assert "has 2 H100 GPUs in service" in fleet.job(waiting).waiting.reason


def test_a_job_never_gets_gpus_of_two_models():
    gpus = [jobs_pb2.Gpu(model=name) for name in ("A10", "A100", "A100")]
    assert [each.model for each in GpuNeed(2).candidates(gpus)] == ["A100", "A100"]
    assert GpuNeed(3).candidates(gpus) == GpuNeed(2, "A10").candidates(gpus) == []


def test_memory_and_energy_are_metrics_and_a_power_cap_is_only_reported(gpu_fleet, cards, repo):
    work = f"n=$([ $BENCH_SIDE = head ] && echo 3 || echo 2); {cards.script} reasons=4 used+=$((n << 20)) millijoules+=${{n}}000"
    result = gpu_fleet.measure(repo.with_change(run=f"{work}; bash harness.sh", runs_on=ONE_GPU))

    rows = {
        row["metric"]: (row["base"], row["head"])
        for row in result.job["benchmarks"]
        if not row["primary"]
    }
    assert rows == {
        "peak-gpu-memory": pytest.approx((2 << 20, 3 << 20)),
        "gpu-energy": pytest.approx((2, 3)),
    }
    assert result.verdicts == {"parse": "regressed", "render": "unchanged"}
    assert [gpu["uuid"] for gpu in result.job["gpus"]] == ["GPU-a"]
    assert any("power cap for 100% of head's" in caveat for caveat in result.job["caveats"])
    [first, *_] = gpu_fleet.ctl("runs", "samples", result.json["id"], "--json").json
    assert first["voided_by"] == []
    assert {"core_mhz": 210, "celsius": 35, "watts": 30}.items() <= first["gpus"][0]["readings"][
        0
    ].items()


@pytest.mark.parametrize(
    ("obstacle", "cleared"), [("pids=[1]", "pids=[]"), ("reasons=32", "reasons=1")]
)
def test_measuring_waits_for_a_gpu_that_is_free_and_cool(gpu_fleet, cards, repo, obstacle, cleared):
    cards.change(obstacle)
    run_id = gpu_fleet.submit(repo.with_change(runs_on=ONE_GPU))
    until(lambda: gpu_fleet.job(run_id).progress.step == jobs_pb2.STEP_WAIT_FOR_GPU)
    cards.change(cleared)
    assert not any("did not count" in each for each in gpu_fleet.finished(run_id).job["caveats"])


def test_the_wait_for_a_warm_gpu_is_bounded(gpu_fleet, cards, repo):
    cards.change("celsius=80")
    result = gpu_fleet.measure(repo.with_change(runs_on=ONE_GPU, measure={"gpu-wait": "1ms"}))
    assert result.verdicts["parse"] == "regressed"
    assert any("in vain" in each for each in result.job["caveats"])


@pytest.mark.parametrize("old_driver", [False, True])
def test_a_throttled_round_is_stored_and_repeated_but_is_no_evidence(
    gpu_fleet, cards, repo, old_driver
):
    cards.install(card("GPU-a"), old_driver=old_driver)
    heat = f'if [ $BENCH_ROUND = 2 ]; then [ $BENCH_SIDE = base ] || {cards.script} reasons=64; echo "parse 9000" > values; else {cards.script} reasons=1; git checkout -q values; fi'
    repo.with_change(
        run=f"{heat}; bash harness.sh",
        runs_on=ONE_GPU,
        measure={"gpu-wait": "1ms", "max-rounds": 6},
    )

    result = gpu_fleet.measure(repo)

    rounds = gpu_fleet.ctl("runs", "samples", result.json["id"], "--json").json
    assert {"side": "head", "cause": "thermal slowdown"} in rounds[1]["voided_by"]
    assert sum(not each["voided_by"] for each in rounds) == result.job["rounds"] == 6
    assert result.job["benchmarks"][0]["change"] == pytest.approx(0.5)
    assert "9e-06" not in gpu_fleet.ctl("runs", "samples", result.json["id"]).stdout
    assert any("thermal slowdown while head ran" in each for each in result.job["caveats"])


def test_a_process_that_stays_on_the_gpu_ends_the_job_as_inconclusive(gpu_fleet, cards, repo):
    cards.change(f"pids=[{os.getpid()}]")
    result = gpu_fleet.measure(repo.with_change(runs_on=ONE_GPU, measure={"gpu-wait": "1ms"}))
    assert (result.code, result.job["stop_reason"], result.job["rounds"]) == (3, "disturbed", 0)
    assert "rounds were voided" in result.job["unjudged"]
    assert result.verdicts == {"parse": "inconclusive", "render": "inconclusive"}
    assert str(os.getpid()) in result.job["benchmarks"][0]["note"]
    assert result.job["benchmarks"][0]["change"] is None


@pytest.mark.parametrize(
    ("pid", "voided"),
    [("$$", False), ("4194400", False), (str(os.getpid()), True)],
    ids=["own", "unseen", "other"],
)
def test_a_process_that_comes_and_goes_is_foreign_only_if_it_is_known_not_to_be_ours(
    gpu_fleet, cards, repo, pid, voided
):
    visit = f'{cards.script} "pids=[{pid}]"; {cards.until_read}; {cards.script} "pids=[]"'
    repo.with_change(
        run=f"[ $BENCH_ROUND != 1 ] || {{ {visit}; }}; bash harness.sh", runs_on=ONE_GPU
    )
    caveats = gpu_fleet.measure(repo).job["caveats"]
    assert any("did not count" in each for each in caveats) == voided


def test_a_lost_gpu_goes_out_of_service_and_its_job_to_another_agent(
    gpu_fleet, cards, repo, tmp_path
):
    fall = f"[ $CUDA_VISIBLE_DEVICES != GPU-a ] || {{ {cards.script} lost=true; exit 1; }}"
    run_id = gpu_fleet.submit(repo.with_change(run=f"{fall}; bash harness.sh", runs_on=ONE_GPU))
    until(lambda: "1 GPU in service" in gpu_fleet.job(run_id).waiting.reason)
    assert (
        "NVIDIA L40S, 48 GiB, GPU-a, out of service"
        in gpu_fleet.ctl("agents", "show", "box").stdout
    )
    assert "gpu_out_of_service" in gpu_fleet.agent.log

    gpu_fleet.start_agent("spare", env=Cards(tmp_path / "spare.json").install(card("GPU-z")).env)
    result = gpu_fleet.finished(run_id)
    assert (result.job["agent"], result.verdicts["parse"]) == ("spare", "regressed")
    assert "a GPU was lost" in result.job["attempt_history"][0]["lost_because"]


def test_a_card_that_requires_a_reset_or_has_no_temperature_is_not_chosen(new_fleet, cards, repo):
    unknown = card("GPU-unknown")
    del unknown["celsius"]
    cards.install(card("GPU-reset", reading_error=16), unknown, card("GPU-good", celsius=50))
    fleet = new_fleet()
    fleet.start_agent("box", env=cards.env)
    result = fleet.measure(repo.with_change(runs_on=ONE_GPU, measure={"max-rounds": 1}))
    assert [gpu["uuid"] for gpu in result.job["gpus"]] == ["GPU-good"]
    assert "GPU-reset, out of service" in fleet.ctl("agents", "show", "box").stdout


def test_a_hung_driver_ends_the_attempt_and_the_agent_goes_on(new_fleet, cards, repo, tmp_path):
    fleet = new_fleet("--max-attempts=1")
    fleet.start_agent("box", env=cards.env)
    hung = Cards(tmp_path / "hung.json").install(card("GPU-a"), hangs="DeviceGetTemperature")
    repo.with_change(build=f"[ ! -e {hung.path} ] || mv {hung.path} {cards.path}", runs_on=ONE_GPU)
    try:
        [job] = fleet.wait(fleet.submit(repo)).jobs
        assert "the NVIDIA driver gave no answer" in job.failure.message
        until(lambda: "gave no answer" in (hardware(fleet, "box")["gpu_fault"] or ""))
    finally:
        cards.install(card("GPU-a"))


def test_compare_says_when_gpus_are_hidden_or_missing(cards, repo):
    def compare(*options):
        command = ["--format=custom-json", "--", "bash harness.sh"]
        return benchctl("compare", "--json", *options, *command, cwd=repo.path, env=cards.env)

    repo.with_change()
    assert "--gpus" in compare().json["caveats"][0]
    duet = compare("--gpus=1", "--mode=duet").job
    assert any("uses a GPU" in each for each in duet["caveats"])
    compare("--gpus=2").refused(2, "lacks the GPUs")


@pytest.mark.parametrize(("gib", "mode"), [(10, "lockstep"), (30, "interleaved")])
def test_the_sides_share_a_gpu_in_lockstep_only_if_both_fit(gpu_fleet, cards, repo, gib, mode):
    # Only the warm-up, which runs one side at a time, changes the fake card.
    using = f"{cards.script} used={gib * GIB}; {cards.until_read}; {cards.script} used={GIB}"
    repo.with_change(
        base={"harness.sh": TAKING_TURNS},
        run=f'[ $BENCH_ROUND != 0 ] || [ "$BENCH_LOCKSTEP" ] || {{ {using}; }}; bash harness.sh',
        runs_on=ONE_GPU,
        measure={"mode": "auto", "max-rounds": 5},
    )
    result = gpu_fleet.measure(repo)
    assert (result.job["mode"], result.verdicts["parse"]) == (mode, "regressed")
    reasons = [each for each in result.job["caveats"] if "of GPU memory" in each]
    assert len(reasons) == (mode == "interleaved")
