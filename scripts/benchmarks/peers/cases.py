"""What is compared. Every side builds its update from one of these."""

from typing import NamedTuple

WINDOW, HORIZON, RECURRENT_SIZE = 50, 5, 200  # V-D4RL's. Its other sizes are both sides' defaults.
ACTIONS, STATE_SIZE, EPISODES = 6, 24, 4
COLLECTORS = 80
REQUIREMENTS = {
    "sheeprl": ["--ignore-requires-python", "sheeprl==0.8.4"],  # It declares an older Python.
    "d3rlpy": ["d3rlpy==2.8.1"],
    "sb3": ["stable-baselines3==2.9.2"],
}


class Case(NamedTuple):
    peer: str
    work: str
    batch: int
    size: int
    """An image's side, or a hidden layer's width."""
    updates: int = 1
    """In one timing."""


# SheepRL's DreamerV2 takes only 64 px.
# d3rlpy's CQL convolves an image again for each action that it values, hence its small batches.
CASES = [
    *(Case("sheeprl", work, batch, 64) for batch in (16, 64) for work in ("model", "agent")),
    # SheepRL keeps no embeddings. Here it is lent them, and need not run its encoder.
    Case("sheeprl", "agent_cached", 16, 64),
    *(
        Case("d3rlpy", work, batch // (8 if work == "cql" else 1), side)
        for work in ("td3_bc", "cql", "bc")
        for batch, side in ((128, 84), (64, 84), (128, 64))
    ),
    *(Case("sb3", "sac", batch, 256, 100) for batch in (256, 64, 1024)),
    *(Case("sb3", "dqn", batch, 64, 500) for batch in (32, 128, 512)),
    Case("sb3", "collectors", 256, 32, 20),
]
