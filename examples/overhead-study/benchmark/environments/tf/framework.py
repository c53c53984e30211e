"""Stands in for TensorFlow: packed singles."""

from array import array


def vector(values):
    return array("f", values)
