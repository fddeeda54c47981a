"""Layers, image networks and distributions."""
