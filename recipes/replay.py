"""Training on a GPU. Its operations are too small to launch one by one, so a step is recorded once and replayed."""

import itertools
import time

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from aimtraj.training.descent import schedule
from aimtraj.training.qtaim import batches, loss
from aimtraj.training.soap import Soap, basis

_OF_ATOMS = {"numbers", "reference", "charges", "localization", "hints", "dipoles"}  # the other fields are of pairs


class Deck:
    """Batches of one shape, stacked on a device. Lone hydrogen atoms and pairs at the cutoff fill them up."""

    def __init__(self, sources, count, cutoffs, rng, device):
        drawn = [type(x)(*(own.to(device) for own in x)) for x in itertools.islice(batches(sources, rng), count)]
        *self.near, pairs = (int(max((x.distances <= cutoff).sum() for x in drawn)) for cutoff in cutoffs)
        atoms, self.count, self.kind = max(len(x.numbers) for x in drawn), count, type(drawn[0])
        spread = torch.arange(pairs, device=device) % atoms  # additions to one row would wait for each other
        fill = {"numbers": 1, "localization": 1, "distances": cutoffs[-1]}
        fill |= dict.fromkeys(("first", "second", "structure"), spread)
        orders, self.columns = [x.distances.argsort()[:pairs] for x in drawn], []
        for name, parts in zip(self.kind._fields, zip(*drawn, strict=True), strict=True):
            column = parts[0].new_empty(count, atoms if name in _OF_ATOMS else pairs, *parts[0].shape[1:])
            column[:] = fill.get(name, 0)
            for row, part, order in zip(column, parts, orders, strict=True):
                kept = part if name in _OF_ATOMS else part[order]
                row[: len(kept)] = kept
            self.columns.append(column)


def recorded(network, deck, floor, chosen, rate, decay, compiled):
    """A graph of one step on the batch `chosen`, the optimizers, and the tensor that sums the losses."""
    weights, total = list(network.parameters()), rate.new_zeros(())
    optimizers, branches = [Soap([x], decay) for x in weights], [torch.cuda.Stream() for _ in range(3)]

    def gradients(weights, columns):
        batch = deck.kind(*columns)
        value = loss(network(batch, deck.near), batch, floor)
        return value.detach(), *torch.autograd.grad(value, weights)

    if compiled:
        traced = make_fx(gradients)(weights, [column[0].clone() for column in deck.columns])
        gradients = torch.no_grad()(torch.compile(traced, dynamic=False, options={"unroll_reductions_threshold": 10}))

    def step():
        value, *slopes = gradients(weights, [column.index_select(0, chosen)[0] for column in deck.columns])
        total.add_(value)
        for weight, slope in zip(weights, slopes, strict=True):
            weight.grad = slope.contiguous()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        trunk = torch.cuda.current_stream()
        for branch in branches:
            branch.wait_stream(trunk)
        for optimizer, branch in zip(optimizers, itertools.cycle(branches)):
            with torch.cuda.stream(branch):
                optimizer.step(rate)
        for branch in branches:
            trunk.wait_stream(branch)

    step()
    for optimizer in optimizers:
        optimizer.states[0]["count"] = 10**6  # a recording cannot count, so it has no correction for the first steps
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        step()
    return graph, optimizers, total


def replayed(network, deck, steps, rng, rate, floor, decay, compiled=False, refresh=100):
    """Record a step, and return a function that trains the network.

    Up to eight of those can run at once on threads. More would share torch's 32 streams, and so their workspaces.
    """
    stream = torch.cuda.Stream()
    network.cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        chosen, current = torch.zeros(1, dtype=torch.long, device="cuda"), torch.zeros((), device="cuda")
        graph, optimizers, total = recorded(network, deck, floor, chosen, current, decay, compiled)
    order = np.concatenate([rng.permutation(deck.count) for _ in range(steps // deck.count + 1)]).tolist()

    def run():
        began = time.perf_counter()
        with torch.cuda.stream(stream):
            for step in range(steps):
                chosen.fill_(order[step])
                current.fill_(rate * schedule(step, steps))
                graph.replay()
                if step % refresh == 0 or step in (3, 10, 30):
                    for state, side in itertools.product((x.states[0] for x in optimizers), ("left", "right")):
                        if side in state:
                            state[f"{side} basis"].copy_(basis(state[side]))
                if (step + 1) % 2000 == 0:
                    print(f"step {step + 1}: loss {total.item() / 2000:.4f}, {time.perf_counter() - began:.0f} s")
                    total.zero_()
            stream.synchronize()
            network.zero_grad()
            return network.cpu()

    return run
