"""SchNet (Schütt et al., J. Chem. Phys. 148, 241722, 2018), the body of SchNet4AIM's models."""
