"""NVIDIA GPUs: which there are, which a job gets, and what they do while it is measured."""
