"""Times model.py on the GPU's own clock, and prints a row for each call."""

import model
import torch


def tensor(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.float16)


torch.manual_seed(0)
cases = {
    "attend": (model.attend, [tensor(4, 16, 2048, 64) for _ in range(3)]),
    "project": (model.project, [tensor(8192, 4096), tensor(4096, 4096)]),
}
print("name,time(ms)")
for name, (function, arguments) in cases.items():
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        function(*arguments)
        end.record()
        end.synchronize()
        print(f"{name},{start.elapsed_time(end)}")
