import torch
from hypothesis import given
from hypothesis import strategies as st

from mbrl.replay.ring import TransitionRing
from mbrl.types import Transitions


def numbered(numbers):
    n = torch.tensor(numbers, dtype=torch.float32)
    return Transitions(n[:, None], n[:, None] + 0.125, n + 0.25, n[:, None] + 0.5, n % 2)


@given(st.integers(1, 9), st.lists(st.integers(0, 14), min_size=1, max_size=6).filter(sum))
def test_a_ring_holds_the_newest_rows_even_when_saved_and_restored(capacity, sizes):
    torch.manual_seed(0)
    ring, added = TransitionRing(capacity, 1, 1), 0
    for size in sizes:
        ring.add(numbered(range(added, added + size)))
        added += size
        state, ring = ring.state_dict(), TransitionRing(capacity, 1, 1)
        ring.load_state_dict(state)
    newest = list(range(added))[-capacity:]
    torch.testing.assert_close(ring.contents(), numbered(newest))
    batch = ring.sample(500)
    assert batch.state.unique().tolist() == newest
    torch.testing.assert_close(batch, numbered(batch.state[:, 0].tolist()))
