"""Mirrored 2D clips, as more to train on, for the classes that do not depend on left and right."""

import re
from collections.abc import Sequence

import numpy as np
import scipy

from zsar.skeleton.layouts import Layout
from zsar_base.words import plain_words

_SIDED_NAME = re.compile(r"\b(left|right|\w*clockwise)")
_CLEARLY_NEARER = 0.6


def opposite_joints(layout: Layout) -> list[int] | None:
    """Each joint's twin on the other side, by their names; None if the names tell no sides."""
    swaps = {"left": "right", "right": "left"}
    twins = [re.sub("left|right", lambda side: swaps[side[0]], joint) for joint in layout.joints]
    return (
        list(map(layout.joints.index, twins)) if twins != layout.joints and set(twins) == set(layout.joints) else None
    )


def mirror_images(prepared: Sequence[np.ndarray], labels: Sequence[str], layout: Layout) -> list[np.ndarray]:
    """For each clip [people, frames, joints, 2], its mirror image; or itself, if that might be of another class."""
    if (twins := opposite_joints(layout)) is None:
        return list(prepared)
    images = [clip[:, :, twins] * np.array([-1, 1], np.float32) for clip in prepared]
    classes = sorted(set(labels))
    means, mirrored_means = np.zeros((2, len(classes), *prepared[0].shape[1:]))
    for clip, image, label in zip(prepared, images, labels, strict=True):
        means[classes.index(label)] += clip[0]
        mirrored_means[classes.index(label)] += image[0]
    counts = np.unique(labels, return_counts=True)[1].reshape(-1, 1, 1, 1)
    # The direction of travel, or the camera's side, would hide a difference of one hand.
    has_twin = np.any(
        [_has_twin(view(means / counts), view(mirrored_means / counts)) for view in (np.asarray, _within_body)], axis=0
    )
    sided = {
        name for name, flag in zip(classes, has_twin, strict=True) if flag or _SIDED_NAME.search(plain_words(name))
    }
    return [clip if label in sided else image for clip, image, label in zip(prepared, images, labels, strict=True)]


def _has_twin(means: np.ndarray, mirrored_means: np.ndarray) -> np.ndarray:
    """Whether each class's mirror image is clearly nearer to another class than its own class is to either."""
    means, mirrored_means = means.reshape(len(means), -1), mirrored_means.reshape(len(means), -1)
    to_image, between = (scipy.spatial.distance.cdist(each, means) for each in (mirrored_means, means))
    return (to_image < _CLEARLY_NEARER * np.minimum(to_image.diagonal()[:, None], between)).any(axis=1)


def _within_body(poses: np.ndarray) -> np.ndarray:
    """Less each frame's mean joint, and less the pose that lasts throughout."""
    poses = poses - poses.mean(axis=2, keepdims=True)
    return poses - poses.mean(axis=1, keepdims=True)
