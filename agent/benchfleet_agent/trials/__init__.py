"""Trials of this machine's sandbox, containers and GPUs, which `benchctl doctor` shows."""
