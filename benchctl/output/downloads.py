"""A run's samples and artifacts, fetched from the coordinator."""

from collections.abc import Sequence
from pathlib import Path

from benchctl.client.client import Client
from benchctl.output.progress import write_log
from benchctl.output.terminal import say
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.tables.samples_csv import write_rounds
from benchfleet_shared.v1 import control_pb2 as pb


def samples_csv(client: Client, run_id: str) -> str:
    """Returns the samples of the rounds that were not voided, as CSV."""
    return write_rounds(client.rounds(run_id))


def save_outputs(client: Client, run: pb.Run, folder: Path) -> None:
    """Saves the run's samples, log and artifacts."""
    save_samples_and_log(client, run, folder)
    save_artifacts(client, client.artifacts(run.id), folder)


def save_samples_and_log(client: Client, run: pb.Run, folder: Path) -> None:
    (folder / "samples.csv").write_text(samples_csv(client, run.id), "utf-8")
    with (folder / "log.txt").open("wb") as file:
        write_log(client.log(run.id, follow=False), file, run)


def save_report(client: Client, run: pb.Run, folder: Path) -> None:
    from benchctl.output.html_report import remove_report, report_files
    from benchfleet_shared.charts.rendering import DrawingError
    from benchfleet_shared.pages.figures import profile_paths

    profiles = {
        job.id: {path: b"".join(client.read_artifact(job.id, path)) for path in profile_paths(job)}
        for job in run.jobs
    }
    rounds = list(client.rounds(run.id))
    try:
        files = report_files(run, rounds, profiles)
    except DrawingError as error:
        # A local run's results exist nowhere else.
        say(f"warning: {error}. The report has no charts.", stderr=True)
        files = report_files(run, rounds, profiles, with_charts=False)
    remove_report(folder)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    say(f"The report is {folder / 'index.html'}.", stderr=True)


def save_artifacts(client: Client, wanted: Sequence[pb.Artifact], folder: Path) -> None:
    for artifact in wanted:
        target = (folder / artifact.folder / artifact.path).resolve()
        if not target.is_relative_to(folder.resolve()):
            raise BenchfleetError(
                f"{artifact.path} would be saved outside {folder}; use an empty folder"
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(client.read_artifact(artifact.job_id, artifact.path))
