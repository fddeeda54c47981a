"""Medium-replay data for any task: all that SAC saw until it earned a third of the maximum."""

from contextlib import closing

import numpy as np
import torch

from mbrl.agents.policy import Policy, VectorFilter
from mbrl.agents.sac import SAC
from mbrl.data.recordings import Recording
from mbrl.envs.dmc import DMControl
from mbrl.envs.spaces import shapes_of
from mbrl.runtime.progress import Progress
from mbrl.runtime.randomness import seeded
from mbrl.training.collection import CollectAndUpdate, Collector

SEED = 104
STEPS, RANDOM_EPISODES, MOST_EPISODES = 500, 20, 200
ENOUGH_RETURN, JUDGED_EPISODES = 1000 / 3, 5
ENTROPY_PER_ACTION = 0.4  # As for walker_medium_replay: a noisy collector gives broad data.


def learn_and_record(domain: str, task: str, episodes: int | None) -> Recording:
    """It stops early at `episodes`, which are then the whole set's first."""
    most, cpu, threads = episodes or MOST_EPISODES, torch.device("cpu"), torch.get_num_threads()
    with (
        closing(DMControl(domain, task)) as env,
        seeded(SEED, cpu),
        Progress("generate, at most", most, unit="episode") as progress,
    ):
        shapes, collector = shapes_of(env), Collector(env, SEED)
        agent = SAC(shapes.vector_size, shapes.action_size, entropy_per_action=ENTROPY_PER_ACTION)
        stage = CollectAndUpdate(
            agent,
            Policy(VectorFilter(shapes, cpu), agent.act, shapes, cpu),
            collector,
            updates=STEPS * most,
            batch_size=256,
            random_steps=STEPS * min(RANDOM_EPISODES, most),
            capacity=STEPS * MOST_EPISODES,
        )
        torch.set_num_threads(1)  # Thread counts change rounding, and learning amplifies it.
        try:
            for update in range(stage.updates):
                stage.step(update)
                if (new := len(collector.finished) - progress.done) > 0:
                    last = collector.finished[-JUDGED_EPISODES:]
                    mean = np.mean([episode["reward"].sum() for episode in last])
                    progress.advance(new, f"return {mean:.0f}")
                    if mean >= ENOUGH_RETURN or len(collector.finished) >= most:
                        break
        finally:
            torch.set_num_threads(threads)
    return Recording.join(collector.finished)
