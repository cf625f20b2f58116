"""The benchmarks' peer: SchNetPack's own SchNet, as three bodies of the published models' sizes, with no heads."""

import numpy as np
import torch

torch.jit.script = lambda function: function  # SchNetPack needs the name, which torch no longer has

from schnetpack import nn, properties  # noqa: E402
from schnetpack.representation import SchNet  # noqa: E402

FEATURES, INTERACTIONS, GAUSSIANS, CUTOFF = (128, 128, 64), 4, 25, 5.0


class Bodies:
    """Forward passes alone. Neighbour lists are made beforehand, by `inputs`, and are not timed."""

    def __init__(self, features=FEATURES):
        torch.manual_seed(0)
        self.bodies = [
            SchNet(width, INTERACTIONS, nn.GaussianRBF(GAUSSIANS, CUTOFF), nn.CosineCutoff(CUTOFF)).eval()
            for width in features
        ]

    @staticmethod
    def inputs(numbers, frames):
        """One batch of frames (F, N, 3) in vacuum."""
        vectors = frames[:, None] - frames[:, :, None]
        distances = np.linalg.norm(vectors, axis=-1)
        frame, i, j = np.nonzero((distances < CUTOFF) & (distances > 0))
        return {
            properties.Z: torch.tensor(np.tile(numbers, len(frames)), dtype=torch.long),
            properties.Rij: torch.tensor(vectors[frame, i, j], dtype=torch.float32),
            properties.idx_i: torch.tensor(frame * len(numbers) + i),
            properties.idx_j: torch.tensor(frame * len(numbers) + j),
        }

    @torch.inference_mode()
    def __call__(self, inputs):
        return [body(dict(inputs))["scalar_representation"] for body in self.bodies]
