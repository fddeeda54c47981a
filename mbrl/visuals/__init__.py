"""Frames, sheets and videos, from plain arrays."""
