"""Small dense networks, shared or one for each element or pair of elements, that read a body's features."""
