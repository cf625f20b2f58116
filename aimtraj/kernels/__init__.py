"""Compiled building blocks that know no chemistry."""
