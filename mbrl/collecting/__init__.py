"""Recording episodes from an environment."""
