"""Seeded generators of training structures."""
