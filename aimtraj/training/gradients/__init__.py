"""The moment network's primitives with their gradients, as kernels that torch calls when it trains on a CPU.

Plain torch spends most of a step on small operations and on arrays with a row for each edge. Giving the network
`link(pairs)` for its edges sends every primitive but the dense layers here. The plain ones are the tests' oracle.
"""

from aimtraj.training.gradients.edges import link

__all__ = ["link"]
