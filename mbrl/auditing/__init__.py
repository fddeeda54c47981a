"""Finding what is wrong with a dataset. No PyTorch, and no simulator unless one is given."""
