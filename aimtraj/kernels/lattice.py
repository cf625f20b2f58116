"""Arithmetic on periodic boxes: (3, 3) float64 arrays with a lattice vector in each row."""

from typing import Any

import numpy as np

from aimtraj.kernels.jit import inline, kernel

type Triple = tuple[float, float, float]


@inline
def transform(x: float, y: float, z: float, matrix: Any) -> Triple:
    """The row vector (x, y, z) times a matrix."""
    return (
        x * matrix[0, 0] + y * matrix[1, 0] + z * matrix[2, 0],
        x * matrix[0, 1] + y * matrix[1, 1] + z * matrix[2, 1],
        x * matrix[0, 2] + y * matrix[1, 2] + z * matrix[2, 2],
    )


@inline
def short_image(x: float, y: float, z: float, box: Any, inverse: Any) -> Triple:
    """The shortest image of a vector, if that is shorter than half the box's least height, as a bond is."""
    a, b, c = transform(x, y, z, inverse)
    a, b, c = transform(np.rint(a), np.rint(b), np.rint(c), box)
    return x - a, y - b, z - c


@kernel
def nearest_image(x: float, y: float, z: float, box: Any, inverse: Any) -> Triple:
    """The shortest image of any vector, in a reduced box."""
    x, y, z = short_image(x, y, z, box, inverse)
    best, least = (x, y, z), x * x + y * y + z * z
    for image in range(27):
        a, b, c = transform(image % 3 - 1.0, image // 3 % 3 - 1.0, image // 9 - 1.0, box)
        squared = (x + a) ** 2 + (y + b) ** 2 + (z + c) ** 2
        if squared < least:
            best, least = (x + a, y + b, z + c), squared
    return best


@kernel
def reduce_boxes(boxes: Any) -> tuple[Any, Any, Any]:
    """The same lattices with short vectors, their inverses and their volumes. Where there is no box, all are 0."""
    reduced, inverses, volumes = boxes.copy(), np.zeros(boxes.shape), np.zeros(len(boxes))
    for frame in range(len(boxes)):
        box = reduced[frame]
        for step in range(60):
            i = step % 3
            j = (i + 1 + step // 3 % 2) % 3
            length = box[j, 0] ** 2 + box[j, 1] ** 2 + box[j, 2] ** 2
            overlap = box[i, 0] * box[j, 0] + box[i, 1] * box[j, 1] + box[i, 2] * box[j, 2]
            if abs(overlap) > 0.501 * length:
                for axis in range(3):
                    box[i, axis] -= np.rint(overlap / length) * box[j, axis]
        inverse = inverses[frame]
        for i in range(3):
            for j in range(3):
                a, b, c, d = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
                inverse[j, i] = box[a, c] * box[b, d] - box[a, d] * box[b, c]
        determinant = box[0, 0] * inverse[0, 0] + box[0, 1] * inverse[1, 0] + box[0, 2] * inverse[2, 0]
        volumes[frame] = abs(determinant)
        for k in range(9):
            inverse[k // 3, k % 3] *= 1 / determinant if determinant else 0.0
    return reduced, inverses, volumes
