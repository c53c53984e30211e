"""Trials of this machine's sandbox, containers and GPUs, which the doctor shows."""
