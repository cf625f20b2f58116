import pytest
import torch
from core.structures import starter

from aimtraj.training import moment
from aimtraj.training.examples import collate, prepare
from aimtraj.training.qtaim import loss


def plain(pairs, cutoffs, n):
    """The edges that a GPU is given."""
    return [[(edges, 0, n)] for edges in (*(moment.both_ways(pairs, cutoff) for cutoff in cutoffs[:-1]), pairs)]


@pytest.mark.parametrize("gain", [1, 2.5], ids=["sane", "signals at their bounds"])
def test_kernels_give_the_gradients_of_plain_torch(gain, monkeypatch):
    labels = starter()[::97]
    batch = collate([prepare(label, 6.0) for label in labels])
    torch.manual_seed(0)
    network = moment.MomentNetwork(moment.Shape(tuple(batch.numbers.unique().tolist()), channels=64))
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter *= gain if name.endswith(("radial", "send")) and "pairs" not in name else 1

    def gradients():
        value = loss(network(batch), batch)
        return value, *torch.autograd.grad(value, list(network.parameters()))

    fused = gradients()
    monkeypatch.setattr(moment, "staged", plain)
    for ours, expected in zip(fused, gradients(), strict=True):
        assert expected.abs().max() > 0
        torch.testing.assert_close(ours, expected, rtol=0, atol=2e-3 * expected.abs().max().item())
