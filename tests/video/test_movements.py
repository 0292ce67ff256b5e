"""The shipped movement network, on a stick figure that it never saw."""

import numpy as np
import pytest

from video.people.movements import NETWORK_FILE, WINDOW_FRAMES, MovementNetwork, movements

# From the side, in metres ahead and up: the nose, shoulder, elbow, wrist, hip, knee and ankle.
STANDING = [(0.1, 1.62), (0, 1.42), (0, 1.15), (0.04, 0.92), (0, 0.92), (0.02, 0.5), (0, 0.08)]
STOOPING = [(0.2, 1.22), (0.03, 1.1), (0.02, 0.84), (0.15, 0.65), (-0.25, 0.68), (0.1, 0.48), (0, 0.08)]
SEATED = [(-0.2, 1.2), (-0.32, 1.0), (-0.28, 0.74), (-0.06, 0.62), (-0.38, 0.5), (0.04, 0.5), (0, 0.08)]


def window(*poses):
    """[T, 13, 2] in pixels, passing evenly through the poses."""
    times = np.linspace(0, len(poses) - 1, WINDOW_FRAMES)
    side = np.apply_along_axis(lambda keys: np.interp(times, range(len(poses)), keys), 0, np.array(poses))
    both = side[:, [0, *np.repeat(range(1, 7), 2)]] + np.outer([0, *[1, -1] * 6], [0.05, 0])
    return (200, 300) + both * (150, -150)


@pytest.fixture(scope="module")
def network():
    return MovementNetwork()


def best(network, *windows):
    return [list(movements())[row.argmax()] for row in network(np.stack(windows))]


def test_it_knows_the_direction_of_time(network):
    sitting_down = window(STANDING, STOOPING, SEATED)
    assert best(network, sitting_down, sitting_down[::-1], window(STANDING), window(SEATED)) == [
        "sitting down",
        "standing up",
        "standing still",
        "sitting still",
    ]


def test_neither_place_nor_size_matters_and_the_feet_may_be_out_of_the_picture(network):
    whole = window(STANDING, STOOPING, SEATED)
    assert network((0.3 * whole + 500)[None]) == pytest.approx(network(whole[None]), abs=1e-4)
    cropped = whole.copy()
    cropped[:, -2:] = np.nan
    assert best(network, cropped, whole * (-1, 1)) == ["sitting down"] * 2


def test_the_vocabulary_is_broad_and_the_weights_are_small(network):
    assert network(window(STANDING)[None]).shape[1] == len(movements()) >= 60
    assert NETWORK_FILE.stat().st_size < 10_000_000
