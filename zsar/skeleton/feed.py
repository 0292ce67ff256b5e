"""Batches for the networks: sampling and augmenting frames, then each network's own input signals."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsar.skeleton import preprocessing
from zsar.skeleton.layouts import Layout, describe_joints
from zsar.skeleton.readers import Clip
from zsar.skeleton.recipes import Recipe
from zsar_base.errors import ZsarError, parsing

MAX_PEOPLE = 2

_PAIRED_SHARE = 0.4
_FEWEST_PIXELS = 20
_YAW_DEGREES = 60
_TILT_DEGREES = 30
_ROLL_2D_DEGREES = 15
_SHORTEST_CROPS = {2: 0.5, 3: 0.75}  # of a clip's length, by its coordinates
_STRETCH = 0.2
_JITTER = 0.005
_THINNEST = 0.1  # of a body's height; a flatter axis is noise, and is not stretched all the way


@dataclass(frozen=True)
class Feed:
    """`up_axis` is the coordinate along which the training bodies are tallest. Cameras circle about it.

    With `keeps_shape`, all axes are scaled alike. A 2D body's proportions show how it stands, and its depth's do not.
    """

    recipe: Recipe
    layout: Layout
    people: int
    coordinates: int
    up_axis: int
    keeps_shape: bool = False

    @classmethod
    def fitted_to(cls, examples: Sequence[tuple[Clip, str]], recipe: Recipe, layout: Layout) -> "Feed":
        """Clips of another layout have no say, unless all are: that is an error."""
        if not (fitting := [each for each in examples if each[0].points.shape[2] == len(layout.joints)]):
            check_layout(examples[0][0], layout)
        clips = [clip for clip, _ in fitting]
        has_depth = np.mean([clip.points.shape[-1] == 3 and not _has_confidence(clip, layout) for clip in clips]) > 0.5
        coordinates = 3 if has_depth else 2
        heights = [np.nanstd(_fullest_pose(clip), axis=0)[:coordinates] for clip in clips]
        up_axis = int(np.bincount([height.argmax() for height in heights]).argmax())
        # A second body in a few of a class's clips is a bystander or a tracking fault, and would double the work.
        totals = Counter(label for _, label in fitting)
        pairs = Counter(label for clip, label in fitting if _people_present(clip) > 1)
        has_pairs = any(count >= _PAIRED_SHARE * totals[label] for label, count in pairs.items())
        is_ntu_paper = recipe.size == "paper" and layout.name == "ntu25"
        is_flat = recipe.size == "default" and not has_depth
        people = MAX_PEOPLE if has_pairs or is_ntu_paper else 1
        sized = recipe.for_set(len(clips), len(totals), is_flat=is_flat)
        return cls(sized, layout, people, coordinates, up_axis, is_flat)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Feed":
        layout = Layout(**{**stored["layout"], "bones": list(map(tuple, stored["layout"]["bones"]))})
        return cls(**{**stored, "recipe": Recipe(**stored["recipe"]), "layout": layout})

    def to_stored(self) -> dict[str, Any]:
        """The size is spelt out, so that a model opens whatever the defaults become."""
        stored = dataclasses.asdict(self)
        stored["recipe"] |= self.recipe.dimensions._asdict()
        return stored

    @property
    def channels(self) -> int:
        if self.recipe.model == "agcn":
            return self.coordinates * (1 if self.recipe.size == "paper" else 2)
        copies = (len(self.layout.references) if signal == "relative" else 1 for signal in self.recipe.signals)
        return self.coordinates * sum(copies)

    def prepare(self, clip: Clip) -> np.ndarray:
        check_layout(clip, self.layout)
        points = clip.points
        if points.shape[-1] == 3 and self._reads_confidence(clip):
            is_seen = points[..., 2:] > 0
            # Without its confidence, a joint that a detector put at (0, 0) is seen to be missing.
            with parsing(clip.name, "cannot be used"):
                points = Clip.of(clip.name, np.where(is_seen | ~is_seen.any(), points[..., :2], np.nan)).points
        if points.shape[-1] != self.coordinates:
            raise ZsarError(f"{clip.name}: is {points.shape[-1]}D, but the model's clips are {self.coordinates}D")
        if self.recipe.size == "default":
            return preprocessing.for_default(points, self.layout, self.people)
        if points.shape[1] > (frames := self.recipe.frames_for(self.layout)):
            points = points[:, np.linspace(0, points.shape[1] - 1, frames).round().astype(int)]
        if self.recipe.model == "agcn":
            return preprocessing.for_paper_agcn(points, self.layout, self.people)
        return preprocessing.for_paper_pbgcn(points, self.people)

    def batch(
        self, prepared: Sequence[np.ndarray], network: str, random: np.random.Generator | None = None
    ) -> np.ndarray:
        """[N, M, T, V, channels] for the network of this name. With `random`, the default size is augmented."""
        frames = self.recipe.frames_for(self.layout)
        if self.recipe.size == "default":
            points = _sampled(np.stack(prepared), frames, random)
            points = _stretched(self._moved(points, random) if random else points, self.keeps_shape)
            return np.nan_to_num(self._signals(points, network))
        if self.recipe.model == "agcn":
            return self._signals(np.stack([clip[:, np.arange(frames) % clip.shape[1]] for clip in prepared]), network)
        signals = (self._signals(clip[None], network)[0] for clip in prepared)
        return np.stack([np.pad(each, ((0, 0), (0, frames - each.shape[1]), (0, 0), (0, 0))) for each in signals])

    def _reads_confidence(self, clip: Clip) -> bool:
        """A depth can lie between 0 and 1 too, so a 3D model believes in a confidence only beside pixels."""
        if not _has_confidence(clip, self.layout):
            return False
        return self.coordinates == 2 or np.nanmax(np.abs(clip.points[..., :2])) > _FEWEST_PIXELS

    def _signals(self, points: np.ndarray, network: str) -> np.ndarray:
        if network == "bone":
            points = points - points[:, :, :, self.layout.parents]
        displacements = np.diff(points, axis=2, append=points[:, :, -1:])
        if self.recipe.model == "agcn":
            return points if self.recipe.size == "paper" else np.concatenate([points, displacements], axis=-1)
        relative = points[..., None, :] - points[:, :, :, None, self.layout.references]
        signals = {
            "positions": points,
            "displacements": displacements,
            "relative": relative.reshape(*points.shape[:-1], -1),
        }
        return np.concatenate([signals[name] for name in self.recipe.signals], axis=-1)

    def _moved(self, points: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """As if a slightly different body were filmed from elsewhere."""
        count, size = len(points), self.coordinates
        transform = np.eye(size) * (1 + random.uniform(-_STRETCH, _STRETCH, (count, 1, size)))
        level = [axis for axis in range(size) if axis != self.up_axis]
        planes = [((0, 1), _ROLL_2D_DEGREES)]
        if size == 3:
            planes = [((level[0], level[1]), _YAW_DEGREES), *(((a, self.up_axis), _TILT_DEGREES) for a in level)]
        for (one, other), degrees in planes:
            angle, turn = np.radians(random.uniform(-degrees, degrees, count)), np.tile(np.eye(size), (count, 1, 1))
            turn[:, one, one] = turn[:, other, other] = np.cos(angle)
            turn[:, one, other], turn[:, other, one] = np.sin(angle), -np.sin(angle)
            transform = transform @ turn
        moved = (points.reshape(count, -1, size) @ transform).reshape(points.shape)
        return random.normal(moved, _JITTER).astype(np.float32)


def check_layout(clip: Clip, layout: Layout) -> None:
    people, _, joints, coordinates = clip.points.shape
    if (people, coordinates) == (3, 2) and layout.is_built_in and not layout.has_confidence:
        raise ZsarError(
            f"{clip.name}: seems to be (coordinates, frames, joints, people); save it as array.transpose(3, 1, 2, 0)"
        )
    # NTU and OpenPose both have 25 joints, in different orders.
    is_other_format = clip.layout is not None and layout.is_built_in and clip.layout != layout.name
    if joints != len(layout.joints) or is_other_format:
        has = f"the layout {clip.layout} ({joints} joints)" if clip.layout else describe_joints(joints)
        raise ZsarError(f"{clip.name}: has {has}, but the model's layout is {layout}")


def _has_confidence(clip: Clip, layout: Layout) -> bool:
    """Whether the third column is a detector's confidence, which may stray a little above 1, or COCO's flag."""
    if not layout.has_confidence:
        return False
    third = clip.points[..., 2][np.isfinite(clip.points[..., 2])]
    return third.min() >= 0 and np.mean((third <= 1.05) | (third == 2)) > 0.9


def _fullest_pose(clip: Clip) -> np.ndarray:
    poses = clip.points.reshape(-1, *clip.points.shape[2:])
    return poses[np.isfinite(poses).all(axis=-1).sum(axis=1).argmax()]


def _people_present(clip: Clip) -> int:
    presence = np.isfinite(clip.points).all(axis=-1).sum(axis=(1, 2))
    return int((presence >= presence.max() / 4).sum())


def _stretched(points: np.ndarray, keeps_shape: bool) -> np.ndarray:
    """Each clip to [-1, 1]. Unless it keeps its shape, each axis fills that, so a flattened depth is not ignored."""
    low, high = (extreme(points, axis=(1, 2, 3), keepdims=True) for extreme in (np.nanmin, np.nanmax))
    extents = (high - low).max(axis=-1, keepdims=True) if keeps_shape else high - low
    return (2 * points - high - low) / np.maximum(extents, _THINNEST)


def _sampled(clips: np.ndarray, frames: int, random: np.random.Generator | None) -> np.ndarray:
    """One frame from each of `frames` equal stretches: of the whole clip, or of a random crop."""
    count, _, kept_frames, _, coordinates = clips.shape
    times = (np.arange(frames) + (random.random((count, frames)) if random else np.full((count, 1), 0.5))) / frames
    if random:
        length = random.uniform(_SHORTEST_CROPS[coordinates], 1, (count, 1))
        times = random.uniform(0, 1 - length) + length * times
    chosen = np.minimum((times * kept_frames).astype(int), kept_frames - 1)
    return np.ascontiguousarray(clips[np.arange(count)[:, None], :, chosen].swapaxes(1, 2))
