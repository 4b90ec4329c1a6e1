"""What DLPack leaves to each library: allocating, writing, and tracking gradients.

A library is never imported here. Whoever has one of its arrays has done that.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._adapting import Shape
from ._core import DLPackArray, Foreign
from ._dtypes import long_name, type_name

_MANAGED = 13
#: DLPack's device types for the memory of an NVIDIA GPU: its own, and managed.
_CUDA = (2, _MANAGED)
#: CUDA's legacy default stream, on which a call goes unless it joins the library's current one.
_LEGACY_STREAM = 1


@functools.lru_cache(maxsize=256)
def is_foreign_type(kind: type) -> bool:
    protocols = ("__dlpack__", "__cuda_array_interface__")
    is_numpys = issubclass(kind, (np.ndarray, np.generic))
    return not is_numpys and any(hasattr(kind, protocol) for protocol in protocols)


def is_foreign(value: Any) -> bool:
    """Whether it is an array of another library, which shares its memory."""
    kind: type = type(value)
    # A plain wrapper of an address often has the interface as an attribute of the instance.
    return is_foreign_type(kind) or "__cuda_array_interface__" in getattr(value, "__dict__", ())


def _gpu_of(array: Any) -> int | None:
    kind, ordinal = array.__dlpack_device__()
    return int(ordinal) if kind in _CUDA else None


class Library:
    """Any library at all, through the protocol alone."""

    @staticmethod
    def name(array: Any) -> str:
        package = type(array).__module__.partition(".")[0]
        return library_of(array).package or package

    package = ""

    def share(self, array: Any) -> Foreign:
        """Borrows the memory, with our work ordered after what the library has queued."""
        stream = {} if _gpu_of(array) is None else {"stream": _LEGACY_STREAM}
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **stream)
        except TypeError:
            # It predates version 1.
            capsule = array.__dlpack__(**stream)
        return Foreign(capsule)

    def use_on_current_stream(self, array: Any) -> int | None:
        """The handle of the stream on which work on an array of a GPU may be left queued, if any."""
        return None

    def check_writable(self, array: Any) -> None:
        # A legacy capsule cannot say that it is read-only.
        if not hasattr(array, "__setitem__"):
            raise TypeError(f"`out` is a {type(array).__name__}, which is immutable")

    def check_untracked(self, name: str, array: Any) -> None:
        """Refuses an array whose gradient would be lost."""

    def is_intercepted(self, array: Any) -> bool:
        """Whether the library must see each operation on the array, as it must while it traces."""
        return False

    def check_convertible(self, name: str, array: Any) -> None:
        """Refuses an array of which `np.asarray` would lose something."""
        self.check_untracked(name, array)
        if self.is_intercepted(array):
            raise TypeError(
                f"`{name}` is a tensor that is being traced, or has operations of its own, so it "
                "cannot be read as a NumPy array; join the tensors of a list with `torch.stack`"
            )

    def changed(self, array: Any) -> None:
        """Tells the library that the array was written."""

    def makes_results(self, like: Any) -> bool:
        return self._importer(like) is not None

    def empty(self, like: Any, dtype: str, shape: Shape, axes: Sequence[int]) -> Any:
        """An array to write a result to, if possible with `axes` in the order of memory."""
        return DLPackArray(dtype, shape, _gpu_of(like))

    def finished(self, like: Any, result: Any) -> Any:
        """What the caller gets, once an `empty` array is filled."""
        importer = self._importer(like)
        return result if importer is None else importer(result)

    def _importer(self, like: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            return getattr(like.__array_namespace__(), "from_dlpack", None)
        return getattr(sys.modules.get(self.name(like)), "from_dlpack", None)


class _Torch(Library):
    package = "torch"

    def share(self, array: Any) -> Foreign:
        try:
            array.data_ptr()
        except RuntimeError:
            raise TypeError(
                "a tensor has no plain memory: its layout is sparse, or it is inside `vmap` or "
                "another transform of `torch.func`"
            ) from None
        # A capsule would drop the negative bit without a word.
        array = array.resolve_conj().resolve_neg()
        if array.is_cpu and type(array) is sys.modules["torch"].Tensor:
            # With no stream to order, the protocol's Python would take most of a short call.
            return Foreign(sys.modules["torch"].utils.dlpack.to_dlpack(array))
        array = array.detach()
        if not array.is_cuda:
            return super().share(array)
        with sys.modules["torch"].cuda.device(array.device):
            return super().share(array)

    def use_on_current_stream(self, array: Any) -> int | None:
        stream = sys.modules["torch"].cuda.current_stream(array.device)
        # Otherwise the stream that allocated it could reuse its memory while we are still queued.
        array.detach().record_stream(stream)
        return int(stream.cuda_stream)

    def check_writable(self, array: Any) -> None:
        if array.is_neg():
            raise ValueError("`out` is a negated view of its memory; use `resolve_neg()` first")
        if array.is_conj():
            raise ValueError("`out` is a conjugated view of its memory; use `resolve_conj()` first")

    def check_untracked(self, name: str, array: Any) -> None:
        torch = sys.modules["torch"]
        if array.requires_grad and torch.is_grad_enabled():
            raise RuntimeError(
                f"`{name}` requires a gradient, which roundonce does not compute; "
                "call it under `torch.no_grad()`, or use `detach()`"
            )
        if torch.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise RuntimeError(
                f"`{name}` has a forward gradient, which roundonce does not compute; use `detach()`"
            )

    def is_intercepted(self, array: Any) -> bool:
        torch = sys.modules["torch"]
        native = torch._C
        if (
            native._is_tracing()
            or native._len_torch_dispatch_stack()
            or native._dispatch_tls_is_dispatch_key_included(native.DispatchKey.PreDispatch)
        ):
            return True
        kind: type = type(array)
        return kind is not torch.Tensor and _has_own_operations(kind)

    def changed(self, array: Any) -> None:
        if not array.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(array)

    def makes_results(self, like: Any) -> bool:
        return True

    def empty(self, like: Any, dtype: str, shape: Shape, axes: Sequence[int]) -> Any:
        torch = sys.modules["torch"]
        element = getattr(torch, long_name(dtype))
        return torch.empty_permuted(shape, axes, dtype=element, device=like.device)

    def finished(self, like: Any, result: Any) -> Any:
        return result


@functools.lru_cache(maxsize=256)
def _has_own_operations(kind: type) -> bool:
    torch = sys.modules["torch"]
    subclasses = kind.__mro__[: kind.__mro__.index(torch.Tensor)]
    hooks = ("__torch_function__", "__torch_dispatch__")
    given = [vars(base).get(hook) for base in subclasses for hook in hooks]
    return any(it not in (None, torch._C._disabled_torch_function_impl) for it in given)


class _CudaInterface(Library):
    """Any library that has `__cuda_array_interface__` but not DLPack, as Numba and PyCUDA do."""

    def share(self, array: Any) -> Foreign:
        facts = array.__cuda_array_interface__
        if facts.get("mask") is not None:
            raise TypeError("an array on the GPU has a mask, which would be lost")
        if facts.get("stream") == 0:
            raise BufferError("`__cuda_array_interface__` does not allow a stream of 0")
        address, is_read_only = facts["data"]
        return Foreign.on_gpu(
            array,
            (address or 0, bool(is_read_only)),
            type_name(np.dtype(facts["typestr"])),
            facts["shape"],
            facts.get("strides"),
            facts.get("stream"),
        )

    def check_writable(self, array: Any) -> None:
        """The interface itself says so."""

    def makes_results(self, like: Any) -> bool:
        return True

    def empty(self, like: Any, dtype: str, shape: Shape, axes: Sequence[int]) -> Any:
        return DLPackArray(dtype, shape, self.share(like).gpu)


class _CuPy(Library):
    package = "cupy"

    def share(self, array: Any) -> Foreign:
        # The stream that CuPy orders ours after is that of its current device.
        with array.device:
            return super().share(array)

    def use_on_current_stream(self, array: Any) -> int | None:
        # The host may read managed memory without asking any stream.
        if array.__dlpack_device__()[0] == _MANAGED:
            return None
        with array.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def empty(self, like: Any, dtype: str, shape: Shape, axes: Sequence[int]) -> Any:
        try:
            with like.device:
                packed = sys.modules["cupy"].empty([shape[at] for at in axes], long_name(dtype))
        except TypeError:
            raise TypeError(f"the result is {dtype}, which this CuPy does not have") from None
        return packed.transpose([axes.index(at) for at in range(len(axes))])

    def finished(self, like: Any, result: Any) -> Any:
        return result


class _Jax(Library):
    package = "jax"

    def share(self, array: Any) -> Foreign:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise TypeError(
                "a JAX tracer has no values, so roundonce cannot run under `jit`, `grad` or "
                "`vmap`; call it outside, or through `jax.pure_callback`"
            )
        return super().share(array)

    def check_writable(self, array: Any) -> None:
        raise TypeError("`out` is a JAX array, which is immutable")

    def makes_results(self, like: Any) -> bool:
        return True

    def finished(self, like: Any, result: Any) -> Any:
        jax = sys.modules["jax"]
        (device,) = like.devices()
        enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
        # Otherwise JAX would cut a 64-bit result to 32 bits, or trace the import under `jit`.
        with enable_x64(True), jax.ensure_compile_time_eval():
            return jax.dlpack.from_dlpack(result, device=device)


_KNOWN = ((_Torch(), "Tensor"), (_CuPy(), "ndarray"), (_Jax(), "Array"))
_ANY, _CUDA_INTERFACE = Library(), _CudaInterface()


def library_of(array: Any) -> Library:
    for library, kind in _KNOWN:
        if isinstance(array, getattr(sys.modules.get(library.package), kind, ())):
            return library
    has_only_interface = is_foreign(array) and not hasattr(array, "__dlpack__")
    return _CUDA_INTERFACE if has_only_interface else _ANY
