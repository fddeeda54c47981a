"""Samplers of windows and transitions."""
