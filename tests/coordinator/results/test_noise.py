from benchfleet_coordinator.results.noise import describe_noise
from benchfleet_shared.v1.samples_pb2 import Conditions


def a_round(seconds=1, **fields):
    return Conditions(seconds=seconds, cpus=8, **fields)


def test_a_quiet_machine_is_not_mentioned():
    quiet = a_round(other_cores=0.05, steal=0, governor="performance", frequency_mhz=3000)
    assert describe_noise([quiet, a_round()]) == []


def test_a_jobs_own_threads_are_not_blamed_on_the_machine():
    assert describe_noise([a_round(other_cores=0, cpu_pressure=0.9)]) == []


def test_what_disturbed_the_rounds_is_said_in_plain_words():
    [note] = describe_noise(
        [
            a_round(3, other_cores=4, steal=0.2, frequency_mhz=1200, governor="powersave"),
            a_round(1, other_cores=0, steal=0, frequency_mhz=3400, governor="powersave"),
        ]
    )
    for words in ("3.0 of 8 CPUs", "15% of this machine's CPU", "1.2 and 3.4 GHz", "powersave"):
        assert words in note
