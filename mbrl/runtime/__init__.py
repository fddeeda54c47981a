"""Device, optimiser, random streams, the run folder, checkpoints and metric sinks."""
