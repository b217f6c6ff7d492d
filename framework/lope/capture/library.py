"""Calls a compiled recording through AOTInductor's C interface.

Torch's own loader holds the interpreter's lock while it runs, so nothing could run beside it.
"""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_size_t, c_void_p, py_object
from pathlib import Path

from torch import Tensor
from torch._C import _aoti

_open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Library:
    def __init__(self, file: Path) -> None:
        library, self.model, outputs = ctypes.CDLL(str(file)), c_void_p(), c_size_t()
        _check(
            library.AOTInductorModelContainerCreateWithDevice(
                ctypes.byref(self.model), c_size_t(1), b"cpu", None
            )
        )
        _check(library.AOTInductorModelContainerGetNumOutputs(self.model, ctypes.byref(outputs)))
        self.outputs = (c_void_p * outputs.value)()
        self.run = library.AOTInductorModelContainerRunSingleThreaded
        self.run.argtypes = [c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p]

    def __call__(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        # The library takes over the inputs' handles, and hands over those of the outputs.
        handles = [
            _open_capsule(each, None) for each in _aoti.unsafe_alloc_void_ptrs_from_tensors(inputs)
        ]
        array, outputs = (c_void_p * len(handles))(*handles), self.outputs
        _check(self.run(self.model, array, len(array), outputs, len(outputs), None, None))
        return _aoti.alloc_tensors_by_stealing_from_void_ptrs(
            [_new_capsule(each, None, None) for each in outputs]
        )


def _check(status: int) -> None:
    if status:
        raise RuntimeError("a compiled update failed; backend=eager will say where")
