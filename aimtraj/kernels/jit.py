"""How every kernel is compiled: serial, free of the GIL, and cached where a folder is writable."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

import numba
from numba.extending import overload

# Fused multiply-adds, but no licence to assume that NaN never occurs.
OPTIONS: Any = {"fastmath": {"contract", "nsz", "arcp"}, "error_model": "numpy"}
_njit: Any = numba.njit  # its stubs leave out the options that shorten compilation


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call."""
    compiled: Any = _njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # read-only install and home: compile in each process
        compiled.enable_caching()
        # numba watches only the kernel's own file, and would keep stale code from the files that it calls into.
        compiled._cache._cache_file._source_stamp = sorted(map(_checksum, _sources(function.__module__, set())))
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function that only kernels call, into its callers."""
    return _njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call and that makes no array, without numba's reference counting."""
    return _njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def twin(primitive: Any) -> Any:
    """Make the decorated function what `primitive` means inside a kernel."""

    def register(function: Any) -> Any:
        overload(primitive, jit_options=OPTIONS, strict=False)(lambda *_: function)
        return function

    return register


def _sources(module: str, found: set[str]) -> set[str]:
    """This package's modules that `module` draws on, itself included."""
    found.add(module)
    for value in list(vars(sys.modules[module]).values()):
        if isinstance(value, type) and not issubclass(value, tuple):
            continue  # kernels cannot use such a class
        name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        if isinstance(name, str) and name.startswith("aimtraj.") and name not in found:
            _sources(name, found)
    return found


@cache
def _checksum(module: str) -> int:
    return crc32(Path(str(sys.modules[module].__file__)).read_bytes())
