"""Fitting models to labels. Needs torch."""
