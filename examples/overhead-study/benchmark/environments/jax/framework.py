"""Stands in for JAX: values that cannot be changed."""


def vector(values):
    return tuple(values)
