"""The compiled products. The build puts this file beside them."""

import ctypes
from pathlib import Path

_library = ctypes.CDLL(str(Path(__file__).with_name("libproducts.so")))
mv_dense, mv_sparse = _library.mv_dense, _library.mv_sparse


def doubles(values):
    return (ctypes.c_double * len(values))(*values)


def integers(values):
    return (ctypes.c_int * len(values))(*values)
