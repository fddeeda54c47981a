"""What scripts/bench times."""
