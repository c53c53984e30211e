"""NVIDIA GPUs: which there are, and their readings through NVML."""
