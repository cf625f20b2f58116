"""Model files with random weights, laid out as NNAIMGUI and SchNet4AIM save them, and what they should give."""

import itertools
import json
import sys
import types
from unittest import mock

import h5py
import numpy as np
import torch

ELEMENTS = {"O": 8, "H": 1, "C": 6}  # in the order of their types
CUTOFF = 3.5
RADIAL = [(0.9, 1.5), (2.5, 0.7)]
ANGULAR = [(0.8, 2, 0.2, 1), (1.6, 5, 0.1, -1), (1.2, 1.5, 3.0, 0.6)]
ACTIVATIONS = {
    "linear": lambda x: x,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "exponential": np.exp,
    "gelu": lambda x: torch.nn.functional.gelu(torch.tensor(x)).numpy(),
}


def symmetry_functions(numbers, positions, radial=1, angular=1):
    """Each atom's features, straight from their definitions."""
    order, rows = list(ELEMENTS.values()), []
    r = np.linalg.norm(positions[:, None] - positions, axis=2)
    f = np.where(r < CUTOFF, 0.5 + 0.5 * np.cos(np.pi * r / CUTOFF), 0)
    blocks = list(itertools.combinations_with_replacement(range(3), 2))
    for i in range(len(numbers)):
        own, angles = np.zeros((1 if radial == 2 else 3, 2)), np.zeros((1 if angular == 4 else 6, 3))
        others = [j for j in range(len(numbers)) if j != i]
        for j in others:
            terms = np.array([np.exp(-eta * (r[i, j] - shift) ** 2) * f[i, j] for shift, eta in RADIAL])
            own[0 if radial == 2 else order.index(numbers[j])] += terms * (numbers[j] if radial == 2 else 1)
        for j, k in itertools.combinations(others, 2):
            cosine = np.clip((positions[j] - positions[i]) @ (positions[k] - positions[i]) / r[i, j] / r[i, k], -1, 1)
            block = 0 if angular == 4 else blocks.index(tuple(sorted(order.index(numbers[a]) for a in (j, k))))
            sides = {2: [r[i, j], r[i, k]], 3: [(r[i, j] + r[i, k]) / 2]}.get(angular, [r[i, j], r[i, k], r[j, k]])
            weight = f[i, j] * f[i, k] * (f[j, k] if len(sides) == 3 else 1)
            weight *= numbers[j] * numbers[k] if angular == 4 else 1
            for n, (shift, xi, eta, last) in enumerate(ANGULAR):
                base = 1 + (np.cos(np.arccos(cosine) - last) if angular == 3 else last * cosine)
                angles[block, n] += (
                    2 ** (1 - xi) * base**xi * np.exp(-eta * ((np.array(sides) - shift) ** 2).sum()) * weight
                )
        rows.append(np.append(own, angles))
    return np.array(rows)


def write_nnaimgui(folder, radial=1, angular=1, activation="tanh", prefix="nnq"):
    """Write a folder, and return the function that it stands for. Each element's network has another depth."""
    folder.mkdir(exist_ok=True)
    (folder / "input.type").write_text("3 # elements\n" + "\n".join(ELEMENTS) + "\n")
    pairs = [(i - 1) * (6 - i) + j for i in (1, 2, 3) for j in range(i, 4)]
    sets = (
        ("rad", radial, [""] if radial == 2 else [1, 2, 3], RADIAL),
        ("ang", angular, [""] if angular == 4 else pairs, ANGULAR),
    )
    for suffix, kind, blocks, rows in sets:
        lines = [f"{kind} type", f"{CUTOFF} cutoff", str(len(rows))]
        for centre, block in itertools.product((1, 2, 3), blocks):
            lines += [f"{centre} {block} {len(rows)} functions", *(" ".join(map(str, row)) for row in rows)]
        (folder / f"input.{suffix}").write_text("\n".join(lines) + "\n")
    width, rng, networks = sum(len(s[2]) * len(s[3]) for s in sets), np.random.default_rng(0), {}
    std = 40.0 if angular == 4 else 2.0
    for depth, (symbol, z) in enumerate(ELEMENTS.items(), 1):
        for suffix, value in {"mean": 0.3, "std": std, "min": 0, "max": 4 * std}.items():
            np.savetxt(folder / f"{prefix}{symbol}.{suffix}", np.full(width, value))
        sizes = [width, *[5 + depth] * depth, 1]
        networks[z] = [
            (rng.normal(size=(a, b)) * 0.5 / a**0.5, rng.normal(size=b) * 0.2, activation if b > 1 else "linear")
            for a, b in itertools.pairwise(sizes)
        ]
        _write_keras(folder / f"{prefix}{symbol}.h5", networks[z])

    def expected(numbers, positions):
        values = []
        for z, x in zip(numbers, (symmetry_functions(numbers, positions, radial, angular) - 0.3) / std, strict=True):
            for weight, bias, name in networks[z]:
                x = ACTIVATIONS[name](x @ weight + bias)
            values.append(x[0])
        return np.array(values)

    return expected


def _write_keras(path, layers):
    entries = [{"class_name": "InputLayer", "config": {"name": "input"}}]
    with h5py.File(path, "w") as file:
        for k, (weight, bias, activation) in enumerate(layers):
            group, names = file.create_group(f"model_weights/dense_{k}"), [f"dense_{k}/kernel:0", f"dense_{k}/bias:0"]
            group[names[0]], group[names[1]], group.attrs["weight_names"] = weight, bias, np.array(names, "S")
            entries.append({"class_name": "Dense", "config": {"name": f"dense_{k}", "activation": activation}})
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": {"layers": entries}})


_PACKAGE = types.ModuleType("SchNet4AIM.nn")


def _module(kind, **parts):
    if not hasattr(_PACKAGE, kind):
        setattr(_PACKAGE, kind, type(kind, (torch.nn.Module,), {"__module__": _PACKAGE.__name__}))
    module = getattr(_PACKAGE, kind)()
    for name, part in parts.items():
        module.register_buffer(name, part) if torch.is_tensor(part) else setattr(module, name, part)
    return module


def shifted_softplus(x):
    return torch.nn.functional.softplus(x) - np.log(2)


shifted_softplus.__module__, _PACKAGE.shifted_softplus = _PACKAGE.__name__, shifted_softplus


def _dense(inputs, outputs, active=False):
    weights = {"weight": torch.randn(outputs, inputs) / inputs**0.5, "bias": torch.randn(outputs) * 0.1}
    return _module("Dense", activation=shifted_softplus if active else None, **weights)


def _apply(layers, x):
    for layer in layers:
        x = x @ layer.weight.T + layer.bias
        x = layer.activation(x) if layer.activation else x
    return x


def write_schnet4aim(path, name, pair, gated, width=20, channels=12):
    """Write a model of H, C and O, and return the function that it stands for."""
    torch.manual_seed(len(name) + gated)
    chain, many = torch.nn.Sequential, torch.nn.ModuleList
    blocks = []
    for _ in range(2):
        send = _dense(width, channels)
        send.bias.zero_()
        convolution = _module("CFConv", in2f=send, f2out=_dense(channels, width, True), agg=_module("Aggregate"))
        cutoff = _module("CosineCutoff", cutoff=torch.tensor([CUTOFF]))
        filters = chain(_dense(9, channels, True), _dense(channels, channels))
        parts = {"filter_network": filters, "cutoff_network": cutoff, "cfconv": convolution}
        blocks.append(_module("SchNetInteraction", dense=_dense(width, width), **parts))
    basis = _module("GaussianSmearing", offsets=torch.linspace(0, CUTOFF, 9), width=torch.full((9,), 0.4))
    body = _module(
        "SchNet", embedding=torch.nn.Embedding(100, width), distance_expansion=basis, interactions=many(blocks)
    )
    pairmat = np.zeros((8, 8))
    pairmat[np.triu_indices(8)] = np.arange(1, 37)
    pairmat = np.maximum(pairmat, pairmat.T)
    own = np.array(list(ELEMENTS.values()))
    keys = np.unique(pairmat[np.ix_(own - 1, own - 1)]).astype(int)[::-1] if pair else own
    heads = [
        _module("MLP", out_net=chain(_dense(2 * width + 1 if pair else width, 10, True), _dense(10, 1)))
        for _ in range(len(keys) if gated else 1)
    ]
    network = chain(_module("GetItem"), heads[0])
    if gated:
        gate = torch.zeros(keys.max() + 1, len(keys))
        gate[keys.tolist(), range(len(keys))] = 1
        parts = {"gate": _module("Gate", gate=_module("Embedding", weight=gate)), "pairmat": pairmat if pair else None}
        network = _module("GatedNetwork", network=_module("Tiled", mlps=many(heads)), **parts)
    scale = _module("ScaleShift", mean=torch.tensor(0.05), stddev=torch.tensor(0.3))
    output = _module("AIMwise", out_net=network, standardize=scale, atom_pool=_module("DummyAggregate"), property=name)
    with mock.patch.dict(sys.modules, {"SchNet4AIM": _PACKAGE, _PACKAGE.__name__: _PACKAGE}):
        torch.save(_module("AtomisticModel", representation=body, output_modules=many([output])), path)

    @torch.no_grad()
    def expected(numbers, positions):
        r = torch.tensor(np.linalg.norm(positions[:, None] - positions, axis=2), dtype=torch.float32)[..., None]
        envelope = (0.5 + 0.5 * torch.cos(r * np.pi / CUTOFF)) * (r < CUTOFF) * (r > 0)
        x = body.embedding.weight[numbers.tolist()]
        for block in blocks:
            filters = _apply(block.filter_network, torch.exp(-0.5 * ((r - basis.offsets) / 0.4) ** 2)) * envelope
            x = x + _apply([block.cfconv.f2out, block.dense], (filters * _apply([block.cfconv.in2f], x)).sum(1))
        i, j = np.triu_indices(len(numbers), 1)
        inputs = torch.cat([r[i, j], x[i], x[j]], 1) if pair else x
        kinds = pairmat[numbers[i] - 1, numbers[j] - 1] if pair else numbers
        chosen = [heads[keys.tolist().index(kind) * gated] for kind in kinds]
        return np.array([_apply(h.out_net, row).item() for h, row in zip(chosen, inputs, strict=True)]) * 0.3 + 0.05

    return expected
