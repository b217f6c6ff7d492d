"""Trees of tensors and JSON values in one safetensors file, written atomically."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lope.config import FORMAT
from lope.errors import LopeError
from lope.state import State


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise LopeError(
            f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only once it is whole on disk."""
    aside = path.with_name(f".partial-{path.name}")
    with write_errors(path):
        try:
            yield aside
            with aside.open("rb+") as file:
                os.fsync(file.fileno())
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


def check_format(version: Any, path: Path) -> None:
    if str(version) != str(FORMAT):
        raise LopeError(f"{path} has format {version} and this Lope reads {FORMAT}; upgrade Lope")


def save_state(state: State, path: Path) -> None:
    tensors: dict[str, Tensor] = {}
    tree = json.dumps(_encode(state, "", tensors))
    metadata = {"format": str(FORMAT), "tree": tree, "checksum": _checksum(tree, tensors)}
    with replacing(path) as aside:
        save_file(tensors, aside, metadata)


def load_state(path: Path) -> State:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise LopeError(f"cannot read {path}: {error}") from None
    check_format(metadata.get("format"), path)
    if metadata.get("checksum") != _checksum(metadata.get("tree", ""), tensors):
        raise LopeError(f"cannot read {path}: it was changed after it was saved")
    state: State = _decode(json.loads(metadata["tree"]), tensors)
    return state


def _checksum(tree: str, tensors: Mapping[str, Tensor]) -> str:
    checksum = zlib.crc32(tree.encode())
    for _, tensor in sorted(tensors.items()):
        if tensor.numel():
            checksum = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, checksum)
    return f"{checksum:08x}"


def _encode(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Plain values stay as they are; all else becomes `{kind: content}`."""
    match value:
        case Tensor():
            # safetensors refuses tensors that share memory.
            tensors[name] = value.detach().clone(memory_format=torch.contiguous_format)
            return {"tensor": name}
        case np.ndarray() | np.generic():
            tensors[name] = torch.from_numpy(np.array(value, order="C"))
            return {"array" if isinstance(value, np.ndarray) else "scalar": name}
        case Mapping():
            return {
                "mapping": [
                    [
                        _encode(key, f"{name}/{key}/key", tensors),
                        _encode(item, f"{name}/{key}", tensors),
                    ]
                    for key, item in value.items()
                ]
            }
        case list() | tuple():
            items = [_encode(item, f"{name}/{index}", tensors) for index, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
    return value


def _decode(value: Any, tensors: Mapping[str, Tensor]) -> Any:
    match value:
        case {"tensor": name}:
            return tensors[name]
        case {"array": name}:
            return tensors[name].numpy()
        case {"scalar": name}:
            return tensors[name].numpy()[()]
        case {"mapping": pairs}:
            return {_decode(key, tensors): _decode(item, tensors) for key, item in pairs}
        case {"tuple": items}:
            return tuple(_decode(items, tensors))
        case list():
            return [_decode(item, tensors) for item in value]
    return value
