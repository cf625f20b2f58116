"""Chains of dense layers in Keras's HDF5 files."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.models.heads.weights import ACTIVATIONS, LINEAR, DenseLayer

_IDLE = ("InputLayer", "Dropout", "GaussianNoise", "GaussianDropout", "AlphaDropout", "Flatten")  # once trained


def read_network(path: Path) -> list[DenseLayer]:
    """The layers of a network with one output."""
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            config = json.loads(file.attrs["model_config"])["config"]
            layers: list[DenseLayer] = []
            for entry in config if isinstance(config, list) else config["layers"]:
                if entry["class_name"] not in _IDLE:
                    _append(layers, entry["class_name"], entry["config"], file["model_weights"])
        if len(layers[-1].bias) != 1:
            raise ValueError(f"it has {len(layers[-1].bias)} outputs")
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise AimtrajError(
            f"{path} cannot be read as a Keras network ({error}). Give a chain of Dense layers with one output, saved "
            "whole with `model.save`; if it is one, copy it again."
        ) from error
    return layers


def _append(layers: list[DenseLayer], kind: str, config: Any, groups: Any) -> None:
    if kind not in ("Dense", "Activation", "BatchNormalization"):
        raise ValueError(f"it has a layer of the kind {kind}")
    name = config.get("activation") or "linear"
    if (name := "silu" if name == "swish" else name) not in ACTIVATIONS:
        raise ValueError(f"it has the activation {name}; those known are {', '.join(ACTIVATIONS)}")
    group = groups.get(config["name"])
    keys = [] if kind == "Activation" else np.asarray(group.attrs["weight_names"]).astype(str).tolist()
    own = {key.rpartition("/")[2].partition(":")[0]: np.asarray(group[key], float) for key in keys}
    if kind == "Dense":
        weight, bias = own["kernel"], own.get("bias", np.zeros(own["kernel"].shape[1]))
    elif kind == "BatchNormalization":
        gain = own.get("gamma", 1) / np.sqrt(own["moving_variance"] + config["epsilon"])
        weight, bias = np.diag(gain), own.get("beta", 0) - gain * own["moving_mean"]
    else:
        weight, bias = np.eye(len(layers[-1].bias)), np.zeros(len(layers[-1].bias))
    if (layers and len(weight) != len(layers[-1].bias)) or not np.isfinite(weight.sum() + bias.sum()):
        raise ValueError(f"the weights of {config['name']} do not fit, or are not finite")
    if layers and layers[-1].activation == LINEAR:  # two linear maps are one
        before = layers.pop()
        weight, bias = before.weight @ weight, before.bias @ weight + bias
    layers.append(DenseLayer(weight, bias, ACTIVATIONS.index(name)))
