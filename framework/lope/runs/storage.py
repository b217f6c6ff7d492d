"""Trees of tensors and JSON values as safetensors files, written atomically."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from lope.base.errors import LopeError
from lope.base.files import replacing
from lope.base.state import State, whole_of
from lope.config.schema import FORMAT

BLOCK_BYTES = 4 << 20


class Damaged(LopeError):
    """A stored file is missing, or is not as it was saved."""


@contextmanager
def _read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, SafetensorError) as error:
        raise Damaged(f"cannot read {path}: {error}") from None
    except OSError as error:
        raise LopeError(f"cannot read {path}: {error}") from None


def check_format(version: Any, path: Path) -> int:
    if str(version) not in map(str, range(1, FORMAT + 1)):
        raise LopeError(
            f"{path} has format {version} and this Lope reads 1 to {FORMAT}; upgrade Lope"
        )
    return int(version)


def save_state(
    state: State,
    path: Path,
    blocks: Path | None = None,
    stored: Set[str] = frozenset(),
    suffix: str = "",
) -> None:
    """With `blocks`, large arrays go to that folder in pieces that are named by their content and
    `suffix`. Those already `stored` are skipped, so only what changed in a buffer is written.
    """
    tensors: dict[str, Tensor] = {}
    tree = _encode(state, "", tensors)
    large = {
        name: _save_blocks(tensors.pop(name), blocks, stored, suffix)
        for name in list(tensors)
        if blocks and tensors[name].nbytes > BLOCK_BYTES
    }
    content = json.dumps({"tree": tree, "blocks": large})
    metadata = {"format": str(FORMAT), "content": content, "checksum": _checksum(content, tensors)}
    with replacing(path) as aside:
        # Copies, because safetensors refuses tensors that share memory.
        aside.write_bytes(save({name: each.clone() for name, each in tensors.items()}, metadata))


def load_state(path: Path, blocks: Path | None = None) -> tuple[State, int]:
    """The state, and the version of the format that it is in."""
    with _read_errors(path), safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    if not metadata.get("format", "").isdecimal():
        raise Damaged(f"cannot read {path}: it states no format")
    version = check_format(metadata["format"], path)
    if metadata.get("checksum") != _checksum(metadata.get("content", ""), tensors):
        raise Damaged(f"cannot read {path}: it was changed after it was saved")
    content = json.loads(metadata["content"])

    def read(name: str, capacity: int = 0) -> Any:
        if name in tensors:
            return tensors[name]
        folder = blocks or path.parent
        return _join([folder / Path(each).name for each in content["blocks"][name]], capacity)

    return _decode(content["tree"], read), version


def state_checksum(state: State) -> str:
    tensors: dict[str, Tensor] = {}
    return _checksum(json.dumps(_encode(state, "", tensors)), tensors)


def referenced_blocks(path: Path) -> set[str]:
    """The blocks that a saved state needs; none if it is missing or unreadable."""
    try:
        with safe_open(path, "pt") as file:
            large = json.loads(file.metadata()["content"])["blocks"]
    except (OSError, SafetensorError, ValueError, KeyError, TypeError):
        return set()
    return {name for pieces in large.values() for name in pieces}


def _save_blocks(tensor: Tensor, folder: Path, stored: Set[str], suffix: str) -> list[str]:
    names: list[str] = []
    for block in tensor.split(max(1, BLOCK_BYTES // tensor[0].nbytes)):
        names.append(f"{_block_checksum(block)}{suffix}.safetensors")
        if names[-1] not in stored and names[-1] not in names[:-1]:
            with replacing(folder / names[-1]) as aside:
                aside.write_bytes(save({"block": block}))
    return names


def _join(paths: Sequence[Path], capacity: int) -> Tensor:
    """The blocks' rows, then zeros up to `capacity`. Only one block is held twice at a time."""
    last = _load_block(paths[-1])
    rows = max(capacity, (len(paths) - 1) * len(_load_block(paths[0])) + len(last))
    # Unlike torch's, NumPy's zeros take no memory until they are written.
    zeros = torch.from_numpy(np.zeros(rows * last[0].nbytes, np.uint8))
    whole, filled = zeros.view(last.dtype).view(rows, *last.shape[1:]), 0
    for block in map(_load_block, paths):
        whole[filled : filled + len(block)] = block
        filled += len(block)
    return whole


def _load_block(path: Path) -> Tensor:
    with _read_errors(path):
        block = load_file(path).get("block")
    if block is None or not path.name.startswith(_block_checksum(block)):
        raise Damaged(f"cannot read {path}: it was changed after it was saved")
    return block


def _block_checksum(block: Tensor) -> str:
    return _checksum("", {"block": block})


def _checksum(text: str, tensors: Mapping[str, Tensor]) -> str:
    digest = xxhash.xxh3_128(text.encode())
    for _, tensor in sorted(tensors.items()):
        digest.update(f"{tensor.dtype}{list(tensor.shape)}".encode())
        if tensor.numel():
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _encode(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Plain values stay as they are; all else becomes `{kind: content}`."""
    match value:
        case Tensor():
            tensors[name] = value.detach().cpu().contiguous()
            return {"tensor": name}
        case np.ndarray() | np.generic():
            tensors[name] = torch.from_numpy(np.require(np.asarray(value), requirements=["C", "W"]))
            if value.nbytes > BLOCK_BYTES and isinstance(value, np.ndarray):
                return {"array": name, "rows": len(value), "capacity": len(whole_of(value))}
            return {"array" if isinstance(value, np.ndarray) else "scalar": name}
        case Mapping():
            pairs = [
                [
                    _encode(key, f"{name}/{key}/key", tensors),
                    _encode(item, f"{name}/{key}", tensors),
                ]
                for key, item in value.items()
            ]
            return {"mapping": pairs}
        case list() | tuple():
            items = [_encode(item, f"{name}/{index}", tensors) for index, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
    return value


def _decode(value: Any, read: Callable[..., Tensor]) -> Any:
    match value:
        case {"tensor": name}:
            return read(name)
        case {"array": name, "rows": rows, "capacity": capacity}:
            # The used part of a buffer comes back with its room, so it need not be copied.
            return read(name, capacity).numpy()[:rows]
        case {"array": name}:
            return read(name).numpy()
        case {"scalar": name}:
            return read(name).numpy().flat[0]
        case {"mapping": pairs}:
            return {_decode(key, read): _decode(item, read) for key, item in pairs}
        case {"tuple": items}:
            return tuple(_decode(items, read))
        case list():
            return [_decode(item, read) for item in value]
    return value
