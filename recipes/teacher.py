"""The teacher: a moment network that is also shown a GFN2-xTB calculation, and so needs fewer quantum labels."""

from collections import namedtuple

import numpy as np
import torch

from aimtraj.models.moment.network import interact
from aimtraj.models.moment.primitives import dense, embed, geometry, pair_head
from aimtraj.models.moment.weights import assemble
from aimtraj.training.examples import Example, prepare
from aimtraj.training.gradients import link
from aimtraj.training.moment import MomentNetwork, Shape, Values
from recipes.structures.dynamics import calculator

SHAPE = Shape(elements=(1, 6, 7, 8, 9, 11, 12, 15, 16, 17, 19, 20, 30, 35, 53))
# tblite's names for what it knows of each atom.
ATOM_HINTS = "q_A p_s p_p dipm_s dipm_p dipm_A qm_s qm_p qm_A E_eht E_ies_ixc E_axc E_aes ext_q_A".split()  # noqa: SIM905
Hinted = namedtuple("Hinted", [*Example._fields, "hints", "dipoles", "orders"])


def hinted(label):
    """A label's example, with xTB's view of its atoms and pairs. Raises RuntimeError if xTB does not converge."""
    example, n = prepare(label, SHAPE.cutoffs[-1]), len(label.numbers)
    xtb = calculator(label.numbers, label.positions.astype(float), label.total_charge)
    xtb.set("max-iter", 250)
    xtb.add("bond-orders")
    xtb.add("xtbml_xyz")
    found = xtb.singlepoint().get("post-processing-dict")
    hints, dipoles = (
        np.stack([found.get(name, np.zeros(n)) for name in names], 1).astype(np.float32)
        for names in (ATOM_HINTS, ["dipm_A_x", "dipm_A_y", "dipm_A_z"])
    )
    orders = found["bond-orders"].reshape(n, n)[example.first, example.second].clip(min=0).astype(np.float32)
    return Hinted(*example, hints, dipoles, orders)


class Teacher(MomentNetwork):
    """Hints add to the first features, dipoles are the first vectors, and bond orders modulate each spline."""

    def __init__(self, shape, examples):
        super().__init__(shape)
        numbers, hints = (np.concatenate([getattr(x, name) for x in examples]) for name in ("numbers", "hints"))
        means = np.array([hints[numbers == z].mean(axis=0) for z in shape.elements])
        spreads = np.array([hints[numbers == z].std(axis=0) for z in shape.elements])
        self.register_buffer("means", torch.tensor(means))
        self.register_buffer("gains", torch.tensor(1 / (spreads + 0.5 * np.median(spreads, axis=0))))
        self.hints = torch.nn.Parameter(0.05 * torch.randn(2 * len(ATOM_HINTS), shape.features))
        self.dipoles = torch.nn.Parameter(torch.randn(shape.channels))
        self.modulations = torch.nn.ParameterDict(
            {
                name: torch.zeros(2, *value.shape)
                for name, value in self.free.items()
                if name.endswith(("radial", "decay"))
            }
        )

    def forward(self, batch):
        arrays, species, n = self.arrays(), self.species[batch.numbers], len(batch.numbers)
        for name, value in self.modulations.items():
            key = name.replace("/", ".")
            bumps = self.bumps if key.startswith("pairs") else self.falling
            arrays[key] = torch.cat([arrays[key], (bumps @ value).reshape(-1, *arrays[key].shape[1:])])
        weights = assemble(arrays, list(self.shape.cutoffs))
        pairs = geometry(batch.first, batch.second, batch.directions, batch.distances, self.radii[species])
        typical = (pairs.splines @ self.typical[:, 0]).exp()
        surprise = ((batch.orders + 0.1 * typical) / typical).log()
        splines = [pairs.splines * x[:, None] for x in (torch.ones(1), batch.orders, 0.5 * surprise)]
        pairs = link(pairs._replace(splines=torch.cat(splines, 1)))

        hints = (batch.hints - self.means[species]) * self.gains[species]
        hydrogen = (batch.numbers == 1)[:, None]
        features = embed(weights.embedding, species, batch.reference)
        features = features.addmm(torch.cat([hints * hydrogen, hints * ~hydrogen], 1), self.hints)
        scalars = dense(features, weights.send, False, None)
        messages = torch.cat([scalars[:, None], batch.dipoles[:, :, None] * self.dipoles], 1)
        for layer in weights.layers:
            features, messages = interact(pairs, 0, n, features, messages, layer)
        shared, transfer = pair_head(pairs, messages, weights.pairs)

        ends = torch.cat([batch.first, batch.second])
        charges = batch.hints[:, 0].index_add(0, ends, torch.cat([transfer, -transfer]))
        summed = torch.zeros(n).index_add(0, ends, shared.repeat(2))
        return Values(charges, batch.numbers - charges - 0.5 * summed, shared, features)
