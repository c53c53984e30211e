"""Stands in for NumPy: packed doubles."""

from array import array


def vector(values):
    return array("d", values)
