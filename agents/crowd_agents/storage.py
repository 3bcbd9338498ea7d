"""A run folder: JSON and safetensors, and no pickle.

`agent.json` has the settings and the learning curve, and `agent.safetensors` the best weights.
`checkpoint.safetensors` has all that resuming needs, so a run killed between two writes is whole.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor
from torch.nn.functional import pad

import crowd_env
from crowd_agents.features.layout import WIDTH
from crowd_agents.settings import Settings
from crowd_env.core.registry import DEFAULT_ID
from crowd_env.errors import InputError
from crowd_env.files import write_atomically
from crowd_env.interface.sources import make_env

FORMAT = 2
RECORD, WEIGHTS, CHECKPOINT = "agent.json", "agent.safetensors", "checkpoint.safetensors"

_SIGNS_OF_DAMAGE = ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError

Tensors = dict[str, Tensor]


class _NewerError(InputError):
    pass


@contextlib.contextmanager
def intact(path: Path, signs: Any = _SIGNS_OF_DAMAGE) -> Iterator[None]:
    """Report a failure to make sense of a file as damage to it."""
    try:
        yield
    except _NewerError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"{path} is missing. Name a folder that crowd train wrote, or restore the file."
        ) from None
    except signs as error:
        cause = str(error).partition("\n")[0].rstrip(".:")
        raise InputError(
            f"{path} is damaged ({cause}). Restore it from a copy, or train into a new folder."
        ) from error


def _parsed(text: str | bytes, path: Path) -> dict[str, Any]:
    record = json.loads(text)
    if record["format"] > FORMAT:
        raise _NewerError(
            f"{path} has format {record['format']}, from a newer crowd-env. This one "
            f"({crowd_env.__version__}) reads format {FORMAT}. Upgrade crowd-env."
        )
    return record


def _digest(tensors: Tensors, text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()


def _write_tensors(path: Path, tensors: Tensors, record: dict[str, Any]) -> None:
    own, text = {name: each.detach().clone() for name, each in tensors.items()}, json.dumps(record)
    metadata = {"record": text, "sha256": _digest(own, text)}
    write_atomically(path, safetensors.torch.save(own, metadata))


def _widened(tensors: Tensors) -> Tensors:
    """In format 1 a graph network had fewer inputs. The new ones get no weight."""
    first_layers = re.compile(r"(\w+/)?(hidden|critic\.0)\.weight(/exp_avg\w*)?")
    is_graph = any(name.endswith("hidden.weight") for name in tensors)
    names = filter(first_layers.fullmatch, tensors if is_graph else ())
    return tensors | {own: pad(tensors[own], (0, WIDTH - tensors[own].shape[1])) for own in names}


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors of a file, and the record that was stored with them."""
    with intact(path), safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata()
        record = _parsed(metadata["record"], path)
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if _digest(tensors, metadata["record"]) != metadata["sha256"]:
            raise ValueError("its checksum does not match")
        return _widened(tensors) if record["format"] == 1 else tensors, record


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """Version 0.1 trained on our own ids against `okg`, and stored neither fact."""
    if "parts" in record:
        return record
    parts = list(make_env(record["settings"]["env_id"], {}).problem.layout)
    return record | {"parts": parts, "baseline": "okg"}


def read_record(folder: Path) -> dict[str, Any]:
    with intact(folder / RECORD):
        record = _parsed((folder / RECORD).read_bytes(), folder / RECORD)
        # An agent also plays where the id of a user's own, on which it trained, is not registered.
        settings = Settings(**record["settings"] | {"env_id": DEFAULT_ID})
        vars(settings)["env_id"] = str(record["settings"]["env_id"])
        if None in vars(settings).values():
            raise ValueError("a setting is missing")
        return migrated(record) | {"settings": settings, "sizes": list(record["sizes"])}


def section(tensors: Tensors, prefix: str) -> Tensors:
    """The tensors whose names start with `prefix/`, without it."""
    names = [name for name in tensors if name.startswith(f"{prefix}/")]
    return {name.removeprefix(f"{prefix}/"): tensors[name] for name in names}


def write_run(folder: Path, record: dict[str, Any], sections: dict[str, Tensors]) -> None:
    """Save a run. `sections` are the parts of its checkpoint, with `best` among them."""
    stamp = {"format": FORMAT, "version": crowd_env.__version__}
    flat = {f"{part}/{name}": each for part in sections for name, each in sections[part].items()}
    _write_tensors(folder / CHECKPOINT, flat, record | stamp)
    _write_tensors(folder / WEIGHTS, sections["best"], stamp)
    write_atomically(folder / RECORD, json.dumps(stamp | record | stamp, indent=1) + "\n")
