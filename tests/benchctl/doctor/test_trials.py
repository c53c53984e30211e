"""doctor's trials, with real bubblewrap and Podman, and a fake NVML and CUDA library."""

import shutil
import tarfile

import pynvml
import pytest

from benchfleet_agent.trials import gpus
from benchfleet_agent.trials.executors import try_containers
from benchfleet_shared.v1.jobs_pb2 import Gpu, GpuInventory
from tests.support.cards import Cards, card
from tests.support.containers import HAS_BUBBLEWRAP, stand_in
from tests.support.programs import benchctl, run
from tests.support.waiting import run_command

# Each call needs the one before it, as in the real library.
LIBCUDA = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int step;
static int is(const char *uuid) { return !strcmp(getenv("CUDA_VISIBLE_DEVICES"), uuid); }
static int next(int expected) { return step++ == expected ? 0 : 3; }
int cuInit(unsigned flags) { while (is("GPU-hung")) pause(); return next(0); }
int cuDeviceGet(int *device, int index) { *device = index; return next(1); }
int cuDevicePrimaryCtxRetain(void **out, int device) { return is("GPU-full") ? 2 : next(2); }
int cuCtxSetCurrent(void *context) { return next(3); }
int cuMemAlloc_v2(unsigned long long *out, size_t size) { return next(4); }
int cuMemsetD8_v2(unsigned long long at, unsigned char value, size_t size) { return next(5); }
int cuCtxSynchronize(void) { return next(6); }
int cuGetErrorName(int code, const char **name) {
    *name = code == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_NOT_INITIALIZED";
    return 0;
}
"""
# Does what the toolkit would for one GPU. Podman itself refuses any other.
WITH_TOOLKIT = """
arguments=()
for each; do
    [[ $each != --device=nvidia.com/gpu=GPU-good ]] || each=--volume={smi}:/usr/bin/nvidia-smi:ro
    arguments+=("$each")
done
exec podman "${{arguments[@]}}"
"""


@pytest.fixture
def libcuda(tmp_path, needs):
    needs(shutil.which("cc"), "a C compiler")
    (tmp_path / "cuda.c").write_text(LIBCUDA)
    run_command("cc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", tmp_path / "cuda.c")
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def test_a_sandbox_a_container_and_each_gpu_are_tried(tmp_path, podman, libcuda, needs):
    needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    cards = Cards(tmp_path / "cards.json").install(
        card("GPU-good"), card("GPU-full"), card("GPU-reset", reading_error=16), card("GPU-no-cdi")
    )
    smi = stand_in(tmp_path / "nvidia-smi", 'echo "GPU 0: NVIDIA L40S (UUID: GPU-good)"')
    engine = stand_in(tmp_path / "podman", WITH_TOOLKIT.format(smi=smi))
    env = podman.env | cards.env | libcuda | {"BENCHFLEET_CONTAINER_ENGINE": engine}
    images = podman("images", "--quiet")

    result = benchctl("doctor", "--json", env=env)

    checks = {each["name"]: each for each in result.json["checks"]}
    assert result.code == 0
    for name in ("sandbox", "container", "gpu-0", "gpu-3", "container-gpu-0"):
        assert (checks[name]["ok"], checks[name]["remedy"]) == (True, None), checks[name]
    for name, finding, remedy in [
        ("gpu-1", "CUDA_ERROR_OUT_OF_MEMORY", "other processes"),
        ("gpu-2", "requires a reset", "--gpu-reset"),
        ("container-gpu-3", "CDI devices", "nvidia-ctk cdi generate"),
    ]:
        assert not checks[name]["ok"]
        assert finding in checks[name]["finding"]
        assert remedy in checks[name]["remedy"]
    assert (podman.containers(), podman("images", "--quiet")) == ([], images)


def test_what_is_missing_is_shown_with_its_remedy(tmp_path):
    result = benchctl("doctor", env={"PATH": str(tmp_path)})
    assert result.code == 0
    for text in ("failed", "Install the package bubblewrap.", "Install Podman or Docker"):
        assert text in result.stdout


def test_the_agents_doctor_prints_what_benchctls_does(tmp_path):
    def trials(result):
        return result.stdout[result.stdout.index("sandbox") :]

    env = {"PATH": str(tmp_path)}
    own = run("benchfleet-agent", "--doctor", env=env)
    assert (own.code, "steadiness" in own.stdout) == (0, True)
    assert trials(own) == trials(benchctl("doctor", env=env))
    run("benchfleet-agent", "--json").refused(2, "--doctor")


def test_the_agents_doctor_follows_its_flags_and_tries_an_image_of_two_users(tmp_path):
    keep = f'[ "$1" = import ] || exit 0; cp "$3" {tmp_path}/image.tar'
    engine = stand_in(tmp_path / "podman", f"{keep}; echo 'Error: Check /etc/subuid' >&2; exit 125")
    flags = "--executor=container", f"--container-engine={engine}"
    checks = run("benchfleet-agent", "--doctor", "--json", *flags).json["checks"]
    assert "sandbox" not in {each["name"] for each in checks}
    assert "uidmap" in checks[-1]["remedy"]
    with tarfile.open(tmp_path / "image.tar") as image:
        assert len({each.uid for each in image if each.isdir()}) == 2


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("cannot chdir to /root: Permission denied", "Change to a folder"),
        ("cannot resolve /nonexistent: lstat /nonexistent: no such file or directory", "HOME"),
        ('Error: /usr/bin/slirp4netns failed: "open(/dev/net/tun): Permission denied"', "net/tun"),
    ],
)
def test_podmans_refusal_of_another_user_gets_its_remedy(said, remedy, tmp_path):
    engine = stand_in(tmp_path / "podman", f"echo '{said}' >&2; exit 125")
    [check] = try_containers(tmp_path, engine, [], {})
    assert remedy in check.remedy


def test_a_context_that_never_comes_is_given_up(libcuda, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", libcuda["LD_LIBRARY_PATH"])
    monkeypatch.setattr(gpus, "TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(gpus, "take_inventory", lambda _: GpuInventory(gpus=[Gpu(uuid="GPU-hung")]))
    [(check, _)] = gpus.try_gpus()
    assert (check.ok, "no CUDA context" in check.finding) == (False, True)


def test_a_card_without_a_driver_and_a_driver_without_its_library_are_told_apart(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(gpus, "take_inventory", lambda _: GpuInventory())
    monkeypatch.setattr(gpus, "KERNEL_DRIVER", tmp_path / "version")
    monkeypatch.setattr(gpus, "PCI_DEVICES", tmp_path)

    def remedy():
        [(check, _)] = gpus.try_gpus()
        return check.remedy

    assert remedy() is None
    (tmp_path / "card").mkdir()
    (tmp_path / "card/vendor").write_text("0x10de\n")
    (tmp_path / "card/class").write_text("0x030200\n")
    assert "modprobe" in remedy()
    (tmp_path / "version").touch()
    assert "/usr/local/nvidia/lib64" in remedy()


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, "Restart the machine"),
        (pynvml.NVML_ERROR_NO_PERMISSION, "/dev/nvidia*"),
        (pynvml.NVML_ERROR_UNKNOWN, "See nvidia-smi."),
    ],
)
def test_a_driver_that_does_not_start_gets_its_remedy(code, remedy, monkeypatch):
    def fail():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    [(check, _)] = gpus.try_gpus()
    assert (check.ok, remedy in check.remedy) == (False, True)
