"""SchNet4AIM's model files (Gallegos et al., Nat. Commun. 15, 4345, 2024)."""

import pickle
import warnings
import zlib
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.models.file import Stored
from aimtraj.models.heads.weights import ACTIVATIONS, SHIFTED_SOFTPLUS, DenseLayer, stack
from aimtraj.models.published.cards import describe, property_name, read_notes, statistics
from aimtraj.models.published.pickles import Record, is_torch_file, read_records
from aimtraj.models.schnet.body import KIND
from aimtraj.system.elements import SYMBOLS

CREDIT = "SchNet4AIM: Gallegos et al., Nat. Commun. 15, 4345 (2024)"
# Where a folder has several models of a property: the authors' default trio, and their better energy models.
_PREFERRED = {
    *("model_q_AIMwise", "model_li_ElementalAIMwise", "model_di_ElementalPairAIMwise"),
    *("model_kin_AIMwise", "model_inter_ElementalPairAIMwise"),
}
_CHON, _WATER = {"elements": [1, 6, 7, 8]}, {"elements": [1, 8], "unit": "hartree"}
# What the published files leave unsaid, by a digest of their embeddings.
# The charge models' errors are ours, on the neutral CHON structures of recipes/labels/starter.npz.
_PUBLISHED: dict[str, dict[str, Any]] = {
    "82479b27b56b": _CHON
    | statistics(
        H=(-0.0018, 0.0146, 0.753), C=(0.00688, 0.0221, 2.72), N=(-0.00143, 0.0407, 1.99), O=(-0.00337, 0.0363, 0.868)
    ),
    "396bdb7616bc": _CHON
    | statistics(
        H=(-0.00401, 0.014, 0.753), C=(0.000758, 0.0372, 2.72), N=(-0.00384, 0.0409, 1.99), O=(-0.00878, 0.0315, 0.868)
    ),
    **dict.fromkeys(("a1398b77c7f6", "a764fef9a51c", "3c2240c94e3b", "536f2451e9ed"), _CHON),
    **dict.fromkeys(("a713ec740a0d", "9dcb30a900d1", "4a9e71dcc9b3", "b55aefed51f7"), _WATER),
}
_ENVELOPES = {"CosineCutoff": "cosine", "HardCutoff": "hard", "MollifierCutoff": "mollifier"}
_FADE = 0.5  # Å over which δ falls to 0
_FAULTS = (
    *(OSError, EOFError, BadZipFile, zlib.error, pickle.UnpicklingError, StopIteration),
    *(LookupError, AttributeError, TypeError, ValueError, OverflowError, RecursionError),
)


def model_files(folder: Path) -> list[Path]:
    """The models in a folder. A damaged one is told by its name, so that it is refused rather than passed over."""
    files = (path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith("."))
    return [p for p in files if is_torch_file(p) or (not p.suffix and p.name.startswith(("model_", "best_model")))]


def read_folder(folder: Path) -> list[Stored]:
    """One model for each property in a folder."""
    found: dict[str, dict[str, Stored]] = {}
    for path in model_files(folder):
        stored = read_file(path)
        found.setdefault(next(iter(stored.card.atom_units or stored.card.pair_units)), {})[path.name] = stored
    chosen = []
    for key, models in sorted(found.items()):
        names = [name for name in models if name in _PREFERRED] or list(models)
        if len(names) > 1:
            raise AimtrajError(f"{folder} has several models of {key}: {', '.join(names)}. Give the file of one.")
        chosen.append(models[names[0]])
    return chosen


def read_file(path: Path) -> Stored:
    """Convert one model."""
    try:
        return _convert(read_records(path), path)
    except _FAULTS as error:
        raise AimtrajError(
            f"{path} cannot be read as a SchNet4AIM model ({error}). Give a whole model that SchNet4AIM saved, such as "
            "best_model, not a checkpoint; if it is one, copy it again."
        ) from error


def _convert(model: Record, path: Path) -> Stored:
    _require(isinstance(model, Record), "it holds no model object")
    body, (output,) = model["representation"], model["output_modules"].children()
    embedding, network = body["embedding.weight"], output["out_net"]
    notes = {"credit": CREDIT} | _PUBLISHED.get(sha256(embedding).hexdigest()[:12], {}) | read_notes(path.parent)
    key, gated = property_name(output["property"], notes), network.get("gate") is not None
    _require(output["atom_pool"].name == "DummyAggregate", "its output is summed over atoms")
    _require(output.get("atomref") is None, "it has atomic reference values")
    heads = network["network.mlps"].children() if gated else network.children()[-1:]
    networks = [[_dense(layer) for layer in head["out_net"].children()] for head in heads]
    inputs, width = len(networks[0][0].weight), embedding.shape[1]
    _require(inputs in (width, 2 * width + 1) and len(networks[0][-1].bias) == 1, "its head has an unknown shape")
    pair = inputs > width
    elements, choice = _gates(network, notes) if gated else _shared_head(path, notes)
    settings, arrays = _body(body, elements)
    scaling = np.array([output[f"standardize.{name}"].item() for name in ("mean", "stddev")])
    shape = (2, *choice.shape, 1) if pair else (2, len(elements))
    arrays |= stack(networks, choice, pair) | {"scaling": np.repeat(scaling, np.prod(shape) // 2).reshape(shape)}
    arrays["scaling"] = arrays["scaling"].astype(np.float32)
    if pair:
        # Training files list a hydrogen after its heavy atom, and the other order was never learned.
        shared, heavy = key == "delocalization", (np.array(elements) > 1).astype(float)
        settings["pairs"] = {
            "cutoff": max(settings["cutoffs"]),
            "fade": _FADE * shared,
            "non_negative": shared,
            "leads": (0.5 + 0.5 * (heavy[:, None] - heavy)).tolist(),
            "published": True,
        }
    _require(all(np.isfinite(array).all() for array in arrays.values()), "some weights are not finite")
    return describe(KIND, f"SchNet4AIM {path.name}", elements, key, notes, settings, arrays)


def _body(body: Record, elements: Sequence[int]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    expansion, blocks = body["distance_expansion"], body["interactions"].children()
    _require(body.name == "SchNet" and not body.get("charged_systems"), "its body is not a plain SchNet")
    _require(expansion.name == "GaussianSmearing" and not expansion.get("centered"), "its basis is not Gaussian")
    arrays = {
        "embedding": body["embedding.weight"][list(elements)],
        "gaussians": np.stack([expansion["offsets"], expansion["width"]]),
    }
    parts = {"first": "filter_network.0", "second": "filter_network.1", "hidden": "cfconv.f2out", "update": "dense"}
    for k, block in enumerate(blocks):
        _require(not block["cfconv.agg"].get("average"), "its filters are normalised")
        arrays[f"layers.{k}.send"] = _dense(block["cfconv.in2f"]).weight
        for name, place in parts.items():
            arrays[f"layers.{k}.{name}"], arrays[f"layers.{k}.{name}_bias"], activation = _dense(block[place])
            _require(activation == SHIFTED_SOFTPLUS * (name in ("first", "hidden")), "its body has other activations")
    (envelope,) = {_ENVELOPES[block["cutoff_network"].name] for block in blocks}
    settings = {"cutoffs": [block["cutoff_network.cutoff"].item() for block in blocks], "envelope": envelope}
    return settings, {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


def _gates(network: Record, notes: Mapping[str, Any]) -> tuple[list[int], NDArray[np.int64]]:
    """The elements that have a network, and the network of each pair of them."""
    gate = network["gate.gate.weight"]
    _require(np.isin(gate, (0, 1)).all() and gate.sum(axis=1).max() == 1, "its gates were trained")
    rows = network["pairmat"].array().astype(int) if network.get("pairmat") else None
    own = np.arange(1, len(gate)) if rows is None else rows.diagonal()
    elements = [z for z, row in enumerate(own, 1) if gate[row].any() and z in notes.get("elements", [z])]
    places = np.array(elements)
    chosen = gate[np.maximum.outer(places, places) if rows is None else rows[np.ix_(places - 1, places - 1)]]
    _require(chosen.any(axis=2).all(), "some pairs of its elements have no network")
    return elements, chosen.argmax(axis=2)


def _shared_head(path: Path, notes: Mapping[str, Any]) -> tuple[list[int], NDArray[np.int64]]:
    elements = sorted(notes.get("elements", _CHON["elements"]))
    if "elements" not in notes:
        warnings.warn(
            f"{path} does not say which elements it was trained on, so it is given "
            f'{" ".join(SYMBOLS[z] for z in elements)}. State them in a card.toml beside it: elements = ["H", "O"].',
            AimtrajWarning,
            stacklevel=2,
        )
    return elements, np.zeros((len(elements), len(elements)), np.int64)


def _dense(layer: Record) -> DenseLayer:
    weight, bias, activation = layer["weight"].T, layer.get("bias"), layer.get("activation")
    name = "linear" if activation is None else activation.name.lower()
    _require(name in ACTIVATIONS, f"it has the activation {name}")
    return DenseLayer(weight, np.zeros(weight.shape[1]) if bias is None else bias, ACTIVATIONS.index(name))


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
