"""Where the atoms of a molecule lie as seen from a site, and what there is among them to be wary of."""

import numpy as np

from aimtraj.pka.sites import ACID, Site, Skeleton
from aimtraj.system.records import Indices

REACH = 9  # bonds from the site's carbon
NEAR = 4

type Place = tuple[int, int, int, int]


def places(skeleton: Skeleton, site: Site) -> tuple[Indices, Indices]:
    """The heavy atoms within reach (n,), the site's carbon first; and where each lies (n, 4).

    The columns are the bonds from the carbon, the saturated atoms on the way, where the way leaves the site's ring
    (0 for no ring, then 1 for ipso to 4 for para), and the bonds since then.
    """
    neighbours, numbers = skeleton.neighbours, skeleton.numbers.tolist()
    positions: dict[int, int] = {}
    for ring in [site.ring] if site.ring else skeleton.rings(site.anchors[0]):
        for k, atom in enumerate(ring):
            positions[atom] = min(positions.get(atom, 4), 1 + min(k, len(ring) - k))
    found: dict[int, Place] = {site.carbon: (0, 0, positions.get(site.carbon, 0), 0)}
    shell = [site.carbon]
    for depth in range(1, REACH + 1):
        reached: dict[int, Place] = {}
        for atom in shell:
            _, saturated, position, since = found[atom]
            saturated += len(neighbours[atom]) == 4
            for other in neighbours[atom]:
                if numbers[other] > 1 and other not in found and other not in site.oxygens:
                    way = (positions[other], 0) if other in positions else (position, since + 1)
                    reached[other] = min(reached.get(other, (depth, saturated, *way)), (depth, saturated, *way))
        found |= reached
        shell = list(reached)
    return np.array(list(found)), np.array(list(found.values()))


def is_amine(skeleton: Skeleton, atom: int) -> bool:
    """Whether an atom is the nitrogen of an aliphatic amine, which water protonates."""
    numbers, neighbours = skeleton.numbers, skeleton.neighbours
    if numbers[atom] != 7 or len(neighbours[atom]) != 3:
        return False
    return all(numbers[a] == 1 or (numbers[a] == 6 and len(neighbours[a]) == 4) for a in neighbours[atom])


def caveats(skeleton: Skeleton, site: Site, near: Indices, charged: bool) -> list[str]:
    """What puts a site outside the domain in any geometry. `near` are the atoms within a few bonds."""
    numbers, neighbours = skeleton.numbers, skeleton.neighbours
    oxoacid = any(
        numbers[other] == 8 and skeleton.hydrogens(other)
        for atom in np.flatnonzero((numbers == 15) | (numbers == 16))
        for other in neighbours[atom]
    )
    reasons = {
        "the molecule has a permanent charge": charged,
        "a sulfur or phosphorus acid, which is not predicted, may ionize first": oxoacid,
        "an amine nearby makes a zwitterion likely": any(is_amine(skeleton, atom) for atom in near),
        "the hydroxyl is on a ring that is not benzene": bool((numbers[list(site.ring)] != 6).any()),
        "the carboxyl is not on carbon": site.kind == ACID and numbers[site.anchors[0]] not in (1, 6),
    }
    return [reason for reason, holds in reasons.items() if holds]
