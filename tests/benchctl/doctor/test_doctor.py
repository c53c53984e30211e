import dataclasses

from benchfleet_shared.host.noise import MachineFacts, diagnose
from benchfleet_shared.v1.samples_pb2 import Conditions
from tests.support.programs import benchctl

STEADY = MachineFacts(
    conditions=Conditions(cpus=4, other_cores=0, io_pressure=0),
    jitter=0.004,
    busy_processes=[],
    governors={"performance"},
    turbo=False,
    shares_cores=False,
    virtual=False,
    cpu_quota=None,
    on_battery=False,
    memory_available=0.8,
)


def test_a_steady_machine_needs_no_remedy():
    assert {(check.ok, check.remedy) for check in diagnose(STEADY)} == {(True, None)}


def test_each_source_of_noise_comes_with_its_remedy():
    laptop = dataclasses.replace(
        STEADY,
        conditions=Conditions(cpus=4, other_cores=2),
        busy_processes=["indexer (7)"],
        governors={"powersave", "performance"},
        turbo=True,
        on_battery=True,
    )
    noisy = {check.name: check for check in diagnose(laptop) if not check.ok}
    assert list(noisy) == ["load", "governor", "turbo", "power"]
    assert "indexer (7)" in noisy["load"].finding
    assert "cpupower" in noisy["governor"].remedy


def test_doctor_examines_this_machine():
    result = benchctl("doctor", "--json", env={"BENCHFLEET_EXECUTOR": "process"})
    assert result.code == 0
    assert {"steadiness", "load", "memory"} <= {check["name"] for check in result.json["checks"]}
