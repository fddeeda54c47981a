"""One file per method: which stages, with which parts."""
