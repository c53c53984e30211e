"""Generate the Python stubs from proto/, or with --check say whether they are current."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "shared/benchfleet_shared/v1"


def generate() -> dict[str, str]:
    protos = sorted((ROOT / "proto/benchfleet/v1").glob("*.proto"))
    services = [proto for proto in protos if re.search(r"^service ", proto.read_text(), re.M)]
    tools = Path(sys.executable).parent
    files = {"__init__.py": '"""Generated from proto/ by `make stubs`."""\n'}
    with tempfile.TemporaryDirectory() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}"]
        protoc += [
            f"--plugin={tools / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")
        ]
        subprocess.run(
            [*protoc, f"--python_out={out}", f"--mypy_out=quiet:{out}", *protos], check=True
        )
        if services:
            outputs = [f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"]
            subprocess.run([*protoc, *outputs, *services], check=True)
        for path in Path(out, "benchfleet/v1").iterdir():
            # The wire package stays benchfleet.v1; only the Python modules move.
            moved = re.sub(
                r"benchfleet\.v1(?= import|\.\w+_pb2)", "benchfleet_shared.v1", path.read_text()
            )
            files[path.name] = moved
    return files


def main() -> None:
    wanted = generate()
    present = {path.name: path.read_text() for path in TARGET.glob("*.py*")}
    stale = sorted(name for name in wanted | present if wanted.get(name) != present.get(name))
    if "--check" in sys.argv[1:]:
        sys.exit(f"{', '.join(stale)} do not match proto/; run `make stubs`" if stale else 0)
    for name in stale:
        if name in wanted:
            (TARGET / name).write_text(wanted[name])
        else:
            (TARGET / name).unlink()


if __name__ == "__main__":
    main()
