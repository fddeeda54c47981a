from pathlib import Path

import pytest
import torch
from hypothesis import settings

from tests.counting import write_episodes

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MBRL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("MBRL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def samples():
    if not SAMPLES.is_dir():
        pytest.skip("the sample datasets are not in ../shared/samples")
    return SAMPLES


@pytest.fixture(scope="session")
def walker_sample(samples):
    return samples / "walker_dreamer"


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """A folder of counting episodes: one is shorter than a window, and one ends in a terminal."""
    return write_episodes(tmp_path_factory.mktemp("logs"), [12, 5, 20], terminal=[1])


@pytest.fixture
def quick(logs, tmp_path):
    """Overrides for a run of about a second."""
    settings = {"preset": "smoke", "env": "none", "data.path": logs, "run_dir": tmp_path / "run"}
    return settings | {"evaluation.estimate_updates": 5}  # Also where a test changes the preset.
