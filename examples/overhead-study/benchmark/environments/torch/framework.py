"""Stands in for PyTorch: values that can be changed."""


def vector(values):
    return list(values)
