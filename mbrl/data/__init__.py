"""Episodes, the files that hold them, and the checks on both. NumPy alone."""
