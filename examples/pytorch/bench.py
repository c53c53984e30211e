"""Times model.py on the GPU, and prints a row for each function."""

from functools import partial

import model
import torch
from benchfleet_lockstep import measure  # benchfleet puts it on PYTHONPATH.


def tensor(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.float16)


torch.manual_seed(0)
cases = {
    "attend": partial(model.attend, *(tensor(4, 16, 2048, 64) for _ in range(3))),
    "project": partial(model.project, tensor(8192, 4096), tensor(4096, 4096)),
}
print("name,time(s)")
for name, call in cases.items():
    # `measure` waits for the GPU at the end of each slice.
    print(f"{name},{measure(name, call)}")
