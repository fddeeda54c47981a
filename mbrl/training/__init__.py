"""The loop, its stages, collection and evaluation."""
