"""NTU RGB+D `.skeleton` files."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np

from zsar.skeleton.readers.clip import by_person
from zsar_base.files import read_text


def read_ntu(path: Path) -> np.ndarray:
    """A frame count; for each frame a body count; for each body its details, a joint count and the joints."""
    lines = filter(None, map(str.strip, read_text(path).splitlines()))
    frames = []
    try:
        for _ in range(int(next(lines))):
            bodies: dict[Hashable, np.ndarray] = {}
            for _ in range(int(next(lines))):
                # Kept as text: ids have 17 digits and may differ only in the last, which a float loses.
                body = next(lines).split()[0]
                bodies[body] = np.array([next(lines).split(None, 3)[:3] for _ in range(int(next(lines)))], np.float32)
            frames.append(bodies)
    except StopIteration:
        raise ValueError(f"is truncated after {len(frames)} frames") from None
    return by_person(frames)
