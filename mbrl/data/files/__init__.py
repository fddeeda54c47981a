"""Files as named arrays, whatever the arrays mean."""
