"""Atom-centred symmetry functions (Behler, J. Chem. Phys. 134, 074106, 2011), the body of NNAIMGUI's models."""
