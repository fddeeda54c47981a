"""Frame grids and videos, from plain arrays."""
