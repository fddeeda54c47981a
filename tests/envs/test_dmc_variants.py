from contextlib import closing

import numpy as np
import pytest

from mbrl.envs.dmc import DMControl
from mbrl.envs.dmc_variants import VARIANTS


def model_of(domain, task):
    env = DMControl(domain, task)
    env.reset(seed=0)
    return env.physics


@pytest.mark.parametrize("domain", ["walker", "cheetah"])
@pytest.mark.parametrize(("task", "sign"), [("downhill", 1), ("uphill", -1)])
def test_a_slope_tilts_gravity_and_the_camera_together(domain, task, sign):
    physics = model_of(domain, task)
    assert physics.model.opt.gravity.tolist() == [sign * 2.54, 0, -9.47]
    assert physics.model.geom_size[0, 0] == 1000
    # The picture's right-hand direction runs up from the floor by the slope's angle.
    right = physics.named.data.cam_xmat["side"].reshape(3, 3)[:, 0]
    assert (right[0], np.sign(right[2])) == (pytest.approx(np.cos(np.radians(15))), sign)


@pytest.mark.parametrize(
    ("domain", "task", "geom", "size"),
    [
        ("walker", "nofoot", "right_foot", [0.001, 0.001]),
        ("cheetah", "nopaw", "ffoot", [0.001, 0.001]),
        ("walker", "walk_len_8", "left_foot", [0.05, 0.15]),
        ("cheetah", "run_torso_length_8", "torso", [0.046, 1.2]),
    ],
)
def test_a_body_variant_changes_one_part(domain, task, geom, size):
    physics, stock = model_of(domain, task), model_of(domain, VARIANTS[domain][task].task)
    assert physics.named.model.geom_size[geom][:2].tolist() == pytest.approx(size)
    assert (physics.model.geom_size[1:] != stock.model.geom_size[1:]).any(1).sum() == 1
    if domain == "cheetah":
        assert physics.model.body_mass.sum() == pytest.approx(14)


@pytest.mark.parametrize(
    ("domain", "task"), [("walker", "walk_len_3"), ("cheetah", "run_torso_length_1")]
)
def test_the_base_level_is_the_stock_task(domain, task):
    outcomes = []
    for name in (task, VARIANTS[domain][task].task):
        with closing(DMControl(domain, name, image_size=64)) as env:
            env.reset(seed=1)
            outcomes.append([env.step(np.full(6, 0.5, np.float32)) for _ in range(5)][-1])
    assert outcomes[0][1] == outcomes[1][1]
    np.testing.assert_allclose(*(each[0]["image"].astype(int) for each in outcomes), atol=1)
