"""The GPUs given to a job, and what happens on them while it is measured."""
