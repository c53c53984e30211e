"""A script that makes a CUDA context on the first visible GPU, and writes to its memory.

It prints the call that failed and the error's name, if any. It needs only the driver's library.
"""

import ctypes
import sys

NO_LIBRARY = 3
"""The exit code when the library does not load."""


def main() -> None:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        sys.exit(NO_LIBRARY)

    def call(function: str, *arguments: object) -> None:
        if code := getattr(cuda, function)(*arguments):
            name = ctypes.c_char_p()
            cuda.cuGetErrorName(code, ctypes.byref(name))
            sys.exit(f"{function} gave {name.value.decode() if name.value else code}")

    device, context, memory = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64()
    size = ctypes.c_size_t(1 << 20)
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    call("cuMemsetD8_v2", memory, ctypes.c_ubyte(1), size)
    call("cuCtxSynchronize")


if __name__ == "__main__":
    main()
