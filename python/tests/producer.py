"""A DLPack producer made of ctypes, written from `dlpack.h`."""

import ctypes as c

CPU, CUDA, METAL = 1, 2, 8
READ_ONLY, IS_COPIED = 1, 2
Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Legacy(c.Structure):
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
_pointer_in = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
#: Every tensor that was ever exported, which an exception's frames may still be borrowing.
_exported = []


def tensor_in(capsule):
    return Legacy.from_address(_pointer_in(capsule, b"dltensor")).tensor


class Producer:
    """Exports a NumPy view as an offset from the start of its base, which may lie elsewhere."""

    def __init__(self, view, *, version=(1, 0), flags=0, packed=False, device=(CPU, 0)):
        self.view, self.base = view, view if view.base is None else view.base
        self.version, self.flags, self.packed, self.place = version, flags, packed, device
        self.address = self.base.ctypes.data
        self.exports = self.deletions = 0
        self.streams = []

    def __setitem__(self, index, value):
        self.view[index] = value

    def element_strides(self):
        return [stride // self.view.itemsize for stride in self.view.strides]

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream=None, **newer):
        if newer and self.version is None:
            raise TypeError("unexpected keyword")
        self.streams.append(stream)
        view, integers = self.view, c.c_int64 * self.view.ndim
        tensor = Tensor(
            self.address,
            *self.place,
            view.ndim,
            {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[view.dtype.kind],
            8 * view.itemsize,
            1,
            integers(*view.shape),
            None if self.packed else integers(*self.element_strides()),
            view.ctypes.data - self.base.ctypes.data,
        )

        def delete(_):
            self.deletions += 1

        if self.version is None:
            managed, name = Legacy(tensor, None, Deleter(delete)), b"dltensor"
        else:
            managed = Versioned(self.version, None, Deleter(delete), self.flags, tensor)
            name = b"dltensor_versioned"
        _exported.append((managed, tensor))
        self.exports += 1
        return _new_capsule(c.addressof(managed), name, None)
