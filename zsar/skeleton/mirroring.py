"""Mirrored 2D clips, as more to train on, for the classes that do not depend on left and right."""

import re
from collections.abc import Sequence

import numpy as np

from zsar.skeleton.layouts import Layout
from zsar_base.maths import unit
from zsar_base.words import plain_words

_SIDED_NAME = re.compile(r"\b(left|right|\w*clockwise)")
# Two classes are each other's mirror images if what mirroring changes in them is this opposite, as a cosine.
_OPPOSITE = -0.6


def opposite_joints(layout: Layout) -> list[int] | None:
    """Each joint's twin on the other side, by their names; None if the names tell no sides."""
    swaps = {"left": "right", "right": "left"}
    twins = [re.sub("left|right", lambda side: swaps[side[0]], joint) for joint in layout.joints]
    return list(map(layout.joints.index, twins)) if twins != layout.joints and set(twins) == set(layout.joints) else None


def mirror_images(prepared: Sequence[np.ndarray], labels: Sequence[str], layout: Layout) -> list[np.ndarray]:
    """For each clip [people, frames, joints, 2], its mirror image; or itself, if that might be of another class."""
    if (twins := opposite_joints(layout)) is None:
        return list(prepared)
    images = [clip[:, :, twins] * np.array([-1, 1], np.float32) for clip in prepared]
    classes = sorted(set(labels))
    changes = np.zeros((len(classes), *prepared[0].shape[1:]))
    for clip, image, label in zip(prepared, images, labels, strict=True):
        changes[classes.index(label)] += clip[0] - image[0]
    # The direction of travel, or the camera's side, would hide a difference of one hand.
    cosines = [unit(each) @ unit(each).T for each in (changes.reshape(len(classes), -1), _within_body(changes))]
    has_opposite = np.min(cosines, axis=(0, 2)) < _OPPOSITE
    sided = {name for name, flag in zip(classes, has_opposite, strict=True) if flag or _SIDED_NAME.search(plain_words(name))}
    return [clip if label in sided else image for clip, image, label in zip(prepared, images, labels, strict=True)]


def _within_body(changes: np.ndarray) -> np.ndarray:
    """Less each frame's mean joint, and less the pose that lasts throughout."""
    changes = changes - changes.mean(axis=2, keepdims=True)
    return (changes - changes.mean(axis=1, keepdims=True)).reshape(len(changes), -1)
