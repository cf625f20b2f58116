"""The sums over neighbours in plain torch: for the GPU, and as the oracle of their twins in `fused`."""

from typing import Any

from aimtraj.models.search import Search
from aimtraj.models.symmetry.functions import Terms, cosine_cutoff, gaussian_count, lengths
from aimtraj.neighbors import Graph

_MOST_TRIPLETS = 1 << 20


def features(graph: Graph, n: int, species: Any, radial: Terms, angular: Terms, width: int) -> Any:
    """The symmetry functions (n, width) of the first rows, on the device of `species`."""
    import torch

    out, search = torch.zeros(n * width, device=species.device), Search(graph, species.device)
    for terms in (radial, angular):
        centres, neighbours, units, distances = search.edges(terms.cutoff, 0, n)
        classes, weights = (torch.from_numpy(x).to(species.device)[species[neighbours]] for x in terms[2:4])
        weights, count = weights * cosine_cutoff(1 - distances / terms.cutoff), int(terms.classes.max()) + 1
        blocks = species[centres] * count + classes
        if terms is radial:
            _add(out, width, terms, centres, blocks, weights, distances, 0 * distances, 1, None)
            continue
        later = torch.searchsorted(centres, centres, right=True) - torch.arange(len(centres), device=out.device) - 1
        for chunk in torch.arange(len(centres), device=out.device).tensor_split(int(later.sum()) // _MOST_TRIPLETS + 1):
            j = chunk.repeat_interleave(later[chunk])
            k = j + 1 + torch.arange(len(j), device=out.device) - torch.searchsorted(j, j)
            jk = (units[j] * distances[j, None] - units[k] * distances[k, None]).norm(dim=1)
            both = weights[j] * weights[k]
            if gaussian_count(terms.kind) == 3:
                both = both * cosine_cutoff((1 - jk / terms.cutoff).clamp(min=0))
            low, high = classes[j].minimum(classes[k]), classes[j].maximum(classes[k])
            angles = (units[j] * units[k]).sum(1), torch.linalg.cross(units[j], units[k]).norm(dim=1)
            triplets = (species[centres[j]] * count + low) * count + high, both
            sides = lengths(terms.kind, distances[j], distances[k], jk)
            _add(out, width, terms, centres[j], *triplets, *sides, gaussian_count(terms.kind), angles)
    return out.reshape(n, width)


def _add(
    out: Any,
    width: int,
    terms: Terms,
    centres: Any,
    blocks: Any,
    weights: Any,
    mean: Any,
    scatter: Any,
    count: int,
    angles: Any,
) -> None:
    for block in blocks.unique().tolist():
        own, functions = (blocks == block).nonzero(), slice(*terms.starts[block : block + 2])
        shift, eta, xi, along, across = out.new_tensor(terms.parameters[functions]).T
        values = weights[own] * (-eta * (count * (mean[own] - shift) ** 2 + scatter[own])).exp()
        if angles:
            values = values * 2 * ((1 + along * angles[0][own] + across * angles[1][own]) / 2).clamp(min=0) ** xi
        places = centres[own].long() * width + blocks.new_tensor(terms.columns[functions])
        out.index_add_(0, places.ravel(), values.ravel())
