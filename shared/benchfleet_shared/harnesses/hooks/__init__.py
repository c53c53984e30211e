"""Small programs that run inside a project's own tools, and the function that installs them.

They depend on nothing, and suit whatever Python or Node the project has.
"""

import shutil
from pathlib import Path

_PLUGIN = "benchfleet_pytest"


def install(folder: Path) -> None:
    """Copy the hooks to a folder that the project's commands can read."""
    ours = shutil.ignore_patterns("__init__.py", "__pycache__")
    shutil.copytree(Path(__file__).parent, folder, ignore=ours, dirs_exist_ok=True)
    for program in (folder / "bin").iterdir():
        program.chmod(0o755)
    # Made here, since a wheel cannot carry another distribution's metadata.
    metadata = folder / "pytest" / f"{_PLUGIN}-1.dist-info"
    metadata.mkdir(exist_ok=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[pytest11]\nbenchfleet = {_PLUGIN}\n")
