"""Keeps traced programs between runs, as JAX's own cache keeps compiled ones.

A trace is filed under a hash of all that it can depend on. That is known only for jaxseq's own
code, since a user's may read any file. So a program with any other part is traced in every run.
"""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import jax

from jaxseq._support.batching import platform
from jaxseq._support.machine import cache_folder, installed_version
from jaxseq.types import PyTree

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "chex", "numpy", "scipy")
_DIGEST_BYTES = hashlib.sha256().digest_size


class _Store(NamedTuple):
    folder: Path
    code: str  # As `_code` found it at the start.
    flags: list[str]  # JAX's at the start. Those of later imports are set only by variables.


_stores: list[_Store] = []  # A search has a thread of its own, which no context variable reaches.


class _Foreign(Exception):
    """A part of a program is not jaxseq's own."""


@contextlib.contextmanager
def keeping_traces() -> Iterator[None]:
    """Within it, `kept_jit` uses the disk. Only an entry point that runs no user's code may."""
    with contextlib.ExitStack() as restore:
        with contextlib.suppress(OSError, RuntimeError):  # There may be no home to write in.
            if jax.config.values["jax_enable_compilation_cache"]:
                _stores.append(
                    _Store(cache_folder() / "traces", _code(), sorted(jax.config.values))
                )
                restore.callback(_stores.pop)
        yield


def kept_jit(function: Callable[..., PyTree], static: int = 1) -> Any:
    """`jax.jit` of a function whose first `static` arguments are static. For a CPU, it is kept."""

    @functools.wraps(function)
    def run(*arguments: Any) -> PyTree:
        for store in _stores[-1:] if platform() == "cpu" else ():
            with contextlib.suppress(_Foreign):
                return _through_disk(store, function, arguments[:static], arguments[static:])
        return function(*arguments)

    return jax.jit(run, static_argnums=tuple(range(static)))


def _through_disk(
    store: _Store, function: Callable[..., PyTree], fixed: tuple, traced: tuple
) -> PyTree:
    leaves, tree = jax.tree.flatten(traced)
    parts = _outline((function, fixed, jax.tree.map(lambda _: 0, traced)))
    key = repr([store.code, _settings(store.flags), parts, [repr(jax.typeof(x)) for x in leaves]])
    name = hashlib.sha256(key.encode()).hexdigest()
    path = store.folder / f"{function.__name__}-{name}"

    def flat(*leaves: jax.Array) -> PyTree:
        return function(*fixed, *jax.tree.unflatten(tree, leaves))

    if (content := _read(path)) is None:
        content = _exported(flat, leaves)
        with contextlib.suppress(OSError):
            if _code() == store.code:  # Or else it is not known which code was traced.
                store.folder.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_digest(path, content) + content)
    outline, _, program = content.partition(b"\n")
    results = _loaded(program).call(*leaves)
    return jax.tree.unflatten(jax.tree.structure(_blank(json.loads(outline))), results)


def _exported(function: Callable[..., PyTree], leaves: list[jax.Array]) -> bytes:
    """A line of JSON with the containers of the result, and then the program of its leaves."""
    outlines = []

    def traced(*leaves: jax.Array) -> list[jax.Array]:
        result = function(*leaves)
        outlines.append(json.dumps(_outline(jax.tree.map(lambda _: 0, result))))
        return jax.tree.leaves(result)

    try:
        program = jax.export.export(jax.jit(traced), platforms=["cpu"])(*leaves).serialize()
    except (NotImplementedError, ValueError) as error:
        if not outlines:
            raise
        raise _Foreign from error  # It calls back to Python, or to a kernel that JAX cannot export.
    return f"{outlines[0]}\n".encode() + program


def _loaded(content: bytes) -> jax.export.Exported:
    program = jax.export.deserialize(bytearray(content))
    if b"lapack" in program.mlir_module_serialized:
        return program
    # For any program that is marked as a CPU's, JAX imports SciPy's LAPACK, which is slow.
    unchecked = (jax.export.DisabledSafetyCheck.platform(),)
    return dataclasses.replace(program, platforms=("any",), disabled_safety_checks=unchecked)


def _read(path: Path) -> bytes | None:
    """The content, unless it is missing, damaged or half written."""
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    digest, content = whole[:_DIGEST_BYTES], whole[_DIGEST_BYTES:]
    return content if digest == _digest(path, content) else None


def _digest(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _code() -> str:
    """A hash of jaxseq's source, and of the versions of what it traces with."""
    digest = hashlib.sha256(repr([sys.version, *map(installed_version, _LIBRARIES)]).encode())
    if not (paths := sorted(_PACKAGE.rglob("*.py"))):
        raise OSError("jaxseq was installed without its source")
    for path in paths:
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _settings(flags: list[str]) -> list[Any]:
    """The flags, the mesh and the devices, whose memory decides how a batch is divided."""
    variables = sorted(x for x in os.environ.items() if x[0].startswith(("JAX_", "FLAX_", "XLA_")))
    devices = [
        (x.platform, x.device_kind, (x.memory_stats() or {}).get("bytes_limit"))
        for x in jax.local_devices()
    ]
    values = list(map(jax.config.values.get, flags))
    return [variables, flags, values, devices, jax.sharding.get_abstract_mesh()]


def _outline(value: Any) -> Any:
    """As JSON that tells any two values apart: plain data as it is, and the rest by its name."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is dict:
        return ["dict", list(map(_outline, value.items()))]
    if kind in (tuple, list):
        return [kind.__name__, list(map(_outline, value))]
    if kind is FunctionType:
        return [_name(value)]
    if isinstance(value, tuple):
        return [_name(kind), list(map(_outline, value))]
    if dataclasses.is_dataclass(kind):
        fields = [getattr(value, field.name) for field in dataclasses.fields(kind)]
        return [_name(kind), list(map(_outline, fields))]
    raise _Foreign


def _name(part: Any) -> str:
    """Of a class or a function at the top of one of jaxseq's modules."""
    names = getattr(sys.modules.get(part.__module__), "__dict__", {})
    file, found = names.get("__file__"), names.get(part.__qualname__, object)
    if not (file and _PACKAGE in Path(file).parents and inspect.unwrap(found) is part):
        raise _Foreign
    return f"{part.__module__}:{part.__qualname__}"


def _blank(outline: Any) -> PyTree:
    """Undoes `_outline` for containers. It imports nothing, and calls no class but those."""
    if not isinstance(outline, list):
        return outline
    name, items = outline[0], list(map(_blank, outline[1]))
    if plain := {"dict": dict, "tuple": tuple, "list": list}.get(name):
        return plain(items)
    module, _, own_name = name.partition(":")
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(own_name)
    if not (isinstance(kind, type) and issubclass(kind, tuple)):
        raise _Foreign
    return tuple.__new__(kind, items)
