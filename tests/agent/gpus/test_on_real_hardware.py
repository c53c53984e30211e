"""On a real GPU, with a `python` on PATH that has PyTorch."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import benchctl

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU"),
]
EXAMPLE = Path(__file__).parents[3] / "examples/pytorch"


def test_the_inventory_agrees_with_nvidia_smi(fleet):
    query = [
        "nvidia-smi",
        "--query-gpu=uuid,name,compute_cap,driver_version",
        "--format=csv,noheader",
    ]
    found = fleet.ctl("agents", "show", "worker", "--json").json["hardware"]
    ours = [
        f"{g['uuid']}, {g['model']}, {g['compute_capability']}, {found['gpu_driver']}"
        for g in found["gpus"]
    ]
    assert ours == subprocess.check_output(query, text=True).splitlines()


def compare_with_fused_attention(repo, mode):
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    repo.commit()
    fused = "\n\nattend = torch.nn.functional.scaled_dot_product_attention\n"
    repo.write({"model.py": (EXAMPLE / "model.py").read_text() + fused})

    options = [f"--mode={mode}", "--budget=100s", "--threshold=10%"]
    result = benchctl("compare", "--json", *options, cwd=repo.path)
    assert result.verdicts == {"attend": "improved", "project": "unchanged"}, result.job
    return result


def test_both_sides_of_the_example_share_the_gpu_in_lockstep(repo):
    job = compare_with_fused_attention(repo, "auto").job
    assert (job["mode"], job["interleaved_benchmarks"]) == ("lockstep", []), job["caveats"]
    assert not any("did not count" in each for each in job["caveats"])


def test_the_example_finds_that_fused_attention_is_faster_and_smaller(repo):
    result = compare_with_fused_attention(repo, "interleaved")
    beside = {row["metric"]: row for row in result.job["benchmarks"] if not row["primary"]}
    assert beside["peak-gpu-memory"]["base"] > 1 << 30
    assert beside["gpu-energy"]["head"] > 0
    assert not any("did not count" in each for each in result.job["caveats"])


@pytest.mark.parametrize("gpus", [0, 1])
def test_cuda_sees_as_many_devices_as_were_asked_for(repo, gpus):
    repo.commit()
    count = f"python -c 'import torch; assert torch.cuda.device_count() == {gpus}'"
    result = benchctl(
        "compare", "HEAD", "--json", f"--gpus={gpus}", "--budget=1ms", "--", count, cwd=repo.path
    )
    assert result.json["state"] == "succeeded", result.stderr


def test_somebody_elses_process_voids_the_rounds(repo):
    hold = "import torch; x = torch.ones(1, device='cuda'); print(flush=True); input()"
    repo.with_change(runs_on={"gpus": 1}, measure={"gpu-wait": "1ms"})
    first = {"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["python", "-c", hold], env=os.environ | first, **pipes) as neighbour:
        neighbour.stdout.readline()
        result = benchctl("compare", "--json", cwd=repo.path, env=first)
        neighbour.kill()
    assert (result.job["stop_reason"], result.verdicts["parse"]) == ("disturbed", "inconclusive")
    assert "another process" in result.job["benchmarks"][0]["note"]
