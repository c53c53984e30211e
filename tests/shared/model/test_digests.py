"""These names are in folders and published branches that the first release wrote."""

from pathlib import Path

from benchfleet_shared.git.command import Git
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.model.cells import cell_folder, file_name


def test_the_folders_of_cells_and_branches_keep_their_names():
    assert file_name("feature/é") == "feature_-755b0f"
    assert cell_folder({"gpu": "H100 PCIe", "python": "3.12"}) == "H100_PCIe-3.12-61e751"


def test_a_mirror_keeps_its_folder():
    mirror = Mirror("https://git.example/acme/parser.git", Git(Path("/mirrors")))
    assert mirror.path == Path("/mirrors/c6ee768f20958339.git")
