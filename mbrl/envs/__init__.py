"""One adapter per suite, each giving a standard Gymnasium environment."""
