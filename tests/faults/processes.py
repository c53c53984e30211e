"""Finds a campaign's processes by a variable that they inherit, wherever they have hidden."""

import contextlib

import psutil

OF_THE_FLEET, OF_A_JOB = "FAULTS_FLEET", "FAULTS_JOB"
"""Each holds the campaign's folder, so that another campaign's processes are left alone."""


def marked(folder, *variables):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if str(folder) in map(process.environ().get, variables):
                found.append(process)
    return found


def describe(processes):
    lines = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            lines.append(f"{process.pid}: {' '.join(process.cmdline())[:100]}")
    return lines


def kill_all(folder):
    for process in marked(folder, OF_THE_FLEET, OF_A_JOB):
        with contextlib.suppress(psutil.Error):
            process.kill()
