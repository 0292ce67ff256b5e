"""Following people through a video, a stretch of frames at a time.

Whoever is already known is followed through the stretch by the pose network alone. Unless nothing else moves, the
detector then looks at its middle frame. Anyone new is followed from there, backwards and forwards, and continues a lost
person if one was near. Once it has looked at a picture that stays the same, everyone keeps their pose until it changes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from video.people import boxes
from video.people.detector import PersonDetector
from video.people.landmarks import JOINTS, MISSING_JOINT, Pose, PoseNetwork, Region
from video.people.stretch import Stretch
from video.people.tracks import Track

_SMALLEST_PIXELS = 24
# The detector gives a bag on the floor up to 0.97. Below that a box has to move, and further down to have a pose too.
_SURE, _LIKELY, _POSSIBLE = 0.98, 0.9, 0.4
_MOST_UNSEEN = 3  # stretches in a row with no look, while nothing new moves
_RETRY_SECONDS = 0.25  # for which a lost person is sought in the same place
_GAP_SECONDS = 0.3  # a longer gap is worth another look
_MEMORY_SECONDS = 3.0  # for which a lost person may be continued
_STRAY_SECONDS, _MOST_STRAYING = 1.0, 0.25  # the latter is a share of the joints
_SURE_PRESENCE = 0.95
# Distances are in body sizes.
_SAME_POSE = 0.15
_LONGEST_STEP = 0.4
_REACH, _REACH_PER_SECOND = 0.5, 0.7
_MOST_GROWTH = 2.0
_WIDER = 1.3
# Joints lie a little inside a detector's box, so theirs is smaller.
_BODY_MARGIN, _SHADOW_MARGIN = 0.07, 0.25
_LEAST_OVERLAP, _CLEAR_OVERLAP = 0.2, 0.4
_LEAST_SHARE_INSIDE, _LEAST_SIZE = 0.6, 0.4

_NO_JOINTS = np.tile(MISSING_JOINT, (JOINTS, 1))


class Coverage(NamedTuple):
    """Poses a second, for the largest so many people in a frame, down to this share of the largest one's size.

    The detector sees frames within `pixel_bounds`, at most `looks` times in a stretch.
    """

    per_second: float
    most_people: int
    least_size: float
    pixel_bounds: tuple[int, int]
    looks: int


@dataclass(eq=False)
class _Person:
    """Both mappings are by frame number. Where the pose network fails, there may still be the detector's box."""

    joints: dict[int, np.ndarray] = field(default_factory=dict)
    boxes: dict[int, np.ndarray] = field(default_factory=dict)
    last_pose: tuple[int, Pose] | None = None
    last_seen: int = -1
    doubted_since: int | None = None

    def add(self, number: int, pose: Pose) -> None:
        self.joints[number] = pose.joints
        self.add_box(number, pose.box)
        if self.last_pose is None or number > self.last_pose[0]:
            self.last_pose = number, pose

    def add_box(self, number: int, box: np.ndarray) -> None:
        self.boxes[number] = box
        self.last_seen = max(self.last_seen, number)

    def continue_as(self, other: "_Person") -> None:
        self.joints |= other.joints
        self.boxes |= other.boxes
        self.last_seen = max(self.last_seen, other.last_seen)
        if other.last_pose and (self.last_pose is None or other.last_pose[0] >= self.last_pose[0]):
            self.last_pose = other.last_pose

    def forget_from(self, first: int) -> None:
        for number in range(first, self.last_seen + 1):
            self.joints.pop(number, None)
            self.boxes.pop(number, None)
        self.last_pose, self.last_seen, self.doubted_since = None, max(self.boxes, default=-1), None

    def forget_before(self, first: float) -> None:
        self.joints = {number: joints for number, joints in self.joints.items() if number >= first}
        self.boxes = {number: box for number, box in self.boxes.items() if number >= first}

    def track(self, per_second: float) -> Track:
        numbers = sorted(self.boxes)
        joints = np.stack([self.joints.get(number, _NO_JOINTS) for number in numbers])
        extents = np.stack([self.boxes[number] for number in numbers]).astype(np.float32)
        margins = _BODY_MARGIN * np.linalg.norm(boxes.sides(extents), axis=1) * joints[..., 2].any(axis=1)
        return Track(np.array(numbers) / per_second, extents + np.outer(margins, [-1, -1, 1, 1]), joints)


class Tracker:
    """For one video, whose frames come at the `coverage`'s rate."""

    def __init__(self, detect: PersonDetector, estimate: PoseNetwork, coverage: Coverage) -> None:
        self._detect, self._estimate, self._coverage = detect, estimate, coverage
        self._per_second = coverage.per_second
        self._finished: list[Track] = []
        self._people: list[_Person] = []
        self._frames = Stretch()
        self._stretches_unseen = _MOST_UNSEEN
        self._still_picture: np.ndarray | None = None

    def follow(self, frames: Sequence[np.ndarray]) -> None:
        """Add frames to the stretch, and follow those who are known through them."""
        numbers = self._frames.extend(frames)
        self._retire(numbers[0] - _MEMORY_SECONDS * self._per_second)
        if self._still_picture is not None and self._shows_only(self._still_picture, numbers):
            self._hold_poses(numbers)
            return
        self._still_picture = None
        for person in self._people:
            if person.last_pose:
                self._follow(person, *person.last_pose, numbers)

    def end_stretch(self) -> None:
        """Look for anyone new or lost."""
        self._stretches_unseen += 1
        if self._still_picture is None:
            is_still = self._shows_only(picture := self._frames.sketch(), self._frames.numbers)
            if is_still or self._stretches_unseen > _MOST_UNSEEN or not self._is_all_accounted_for():
                self._stretches_unseen = 0
                self._look()
            is_settled = is_still and all(person.doubted_since is None for person in self._present())
            if is_settled and self._shows_only(picture, self._frames.numbers):  # the look may have found someone
                self._still_picture = picture
        self._frames = Stretch(self._frames)

    def recent(self, seconds: float) -> list[Track]:
        """For a video with no end: the tracks of the last so many seconds. All that is older is forgotten."""
        self._finished.clear()
        for person in self._people:
            person.forget_before(self._frames.numbers.stop - seconds * self._per_second)
        return [person.track(self._per_second) for person in self._people if person.boxes]

    def finish(self) -> list[Track]:
        self._retire(math.inf)
        return self._finished

    def _look(self) -> None:
        numbers = self._frames.numbers
        looked_at = [numbers[len(numbers) // 2]]
        self._look_at(looked_at[0])
        while len(looked_at) < self._coverage.looks and (number := self._middle_of_longest_gap(looked_at)) is not None:
            self._look_at(number)
            looked_at.append(number)

    def _present(self) -> list[_Person]:
        """Whoever was seen in this stretch, or as the last one ended."""
        return [person for person in self._people if person.last_seen >= self._frames.numbers[0] - 1 and person.boxes]

    def _shows_only(self, picture: np.ndarray, numbers: range) -> bool:
        return self._frames.is_still(
            numbers, picture, [_with_shadow(each.boxes[each.last_seen]) for each in self._present()]
        )

    def _hold_poses(self, numbers: range) -> None:
        for person in self._present():
            if person.last_pose and person.last_pose[0] == person.last_seen:
                pose = person.last_pose[1]
                for number in numbers:
                    person.add(number, pose)

    def _is_all_accounted_for(self) -> bool:
        """Whether nobody is lost or in doubt, and nothing moves but those who are being followed."""
        numbers, present = self._frames.numbers, self._present()
        if any(person.doubted_since is not None or numbers[-1] not in person.joints for person in present):
            return False
        followed = [person.boxes[number] for person in present for number in numbers if number in person.boxes]
        return not self._frames.is_busy(list(map(_with_shadow, followed)))

    def _retire(self, last_seen_before: float) -> None:
        gone = [person for person in self._people if person.last_seen < last_seen_before]
        self._finished += [person.track(self._per_second) for person in gone if person.boxes]
        self._people = [person for person in self._people if person not in gone]

    def _follow(self, person: _Person, last_number: int, last: Pose, numbers: range) -> None:
        for number in numbers:
            if abs(number - last_number) > math.ceil(_RETRY_SECONDS * self._per_second):
                return
            if self._frames.has_cut(number, number - numbers.step):
                return
            attempts = (self._estimate(self._frames[number], region) for region in _nearby_regions(last.region))
            near = (each for each in attempts if each and _continues(last.region, each.region))
            pose = next((each for each in near if not self._has_strayed(person, number, each, numbers.step)), None)
            if pose and self._owner(number, pose):
                return
            if pose:
                person.add(number, pose)
                last_number, last = number, pose

    def _has_strayed(self, person: _Person, number: int, pose: Pose, step: int) -> bool:
        """Whether joints have gone where the picture has not changed, as they do from a fallen person to a chair."""
        earlier = range(number - step * math.ceil(_STRAY_SECONDS * self._per_second), number, step)
        if (then := next((each for each in earlier if each in person.joints and each in self._frames), None)) is None:
            return False
        points = pose.joints[pose.joints[:, 2] > 0, :2]
        gaps = np.linalg.norm(points[:, None] - person.joints[then][:, :2], axis=-1)
        has_gone = np.nanmin(gaps, axis=1) > _SAME_POSE * _size(person.boxes[then])
        return bool(np.mean(has_gone & self._frames.is_unchanged_at(points, number, then)) > _MOST_STRAYING)

    def _owner(self, number: int, pose: Pose) -> _Person | None:
        """Whoever already has this pose in this frame."""
        for person in self._people:
            if number in person.joints:
                gaps = np.linalg.norm(person.joints[number][:, :2] - pose.joints[:, :2], axis=1)
                if (gaps < _SAME_POSE * _size(pose.box)).sum() > np.isfinite(gaps).sum() / 2:
                    return person
        return None

    def _look_at(self, number: int) -> None:
        detections = self._detect(self._frames[number], self._coverage.pixel_bounds)
        unclaimed = [
            (box, score)
            for box, score in zip(*detections, strict=True)
            if _size(box) >= _SMALLEST_PIXELS
            and (score >= _SURE or (score >= _POSSIBLE and self._frames.moves(number, box)))
        ]
        unclaimed = sorted(unclaimed, key=lambda pair: (pair[1] < _LIKELY, -boxes.areas(pair[0])))
        unclaimed = [
            (box, score)
            for box, score in unclaimed[: self._coverage.most_people]
            if _size(box) >= self._coverage.least_size * _size(unclaimed[0][0])
        ]
        unconfirmed = []
        for person in (person for person in self._people if number in person.joints):
            own = person.boxes[number]
            if claimed := [index for index, (box, _) in enumerate(unclaimed) if _fits(own, box)]:
                unclaimed.pop(max(claimed, key=lambda index: boxes.overlaps(own, unclaimed[index][0])))
            else:
                unconfirmed.append(person)
            # The pose network can stay locked on a coat or a chair, once the person has gone.
            if (boxes.share_inside(own, detections.boxes) > _LEAST_OVERLAP).any():
                person.doubted_since = None
            elif person.doubted_since is None:
                person.doubted_since = number
            else:
                person.forget_from(min(person.doubted_since, number))
        for box, score in unclaimed:
            is_part_of_another = any(
                boxes.share_inside(box, person.boxes[number]) > _LEAST_SHARE_INSIDE or _fits(person.boxes[number], box)
                for person in self._people
                if number in person.boxes
            )
            if score >= _SURE or not is_part_of_another:
                self._start(number, box, unconfirmed, needs_pose=score < _LIKELY)

    def _start(self, number: int, box: np.ndarray, unconfirmed: list[_Person], *, needs_pose: bool) -> None:
        person, pose = _Person(), self._first_pose(self._frames[number], box)
        if self._owner(number, pose) if pose else needs_pose:
            return
        if pose:
            person.add(number, pose)
            self._follow(person, number, pose, range(number - 1, self._frames.numbers[0] - 1, -1))
            self._follow(person, number, pose, range(number + 1, self._frames.numbers.stop))
        else:
            person.add_box(number, box)
        # Someone whose joints overlap this box without fitting it was being followed badly.
        distances = [
            0
            if known in unconfirmed and boxes.overlaps(known.boxes.get(number, 0 * box), box) > _LEAST_OVERLAP
            else self._distance(person, known)
            for known in self._people
        ]
        if min(distances, default=math.inf) > 1:
            self._people.append(person)
        else:
            self._people[int(np.argmin(distances))].continue_as(person)

    def _first_pose(self, frame: Image.Image, box: np.ndarray) -> Pose | None:
        best = None
        for region in _likely_regions(box):
            rough = self._estimate(frame, region)
            pose = rough and self._estimate(frame, rough.region)
            if pose and _fits(pose.box, box) and (best is None or pose.presence > best.presence):
                best = pose
            if best and best.presence >= _SURE_PRESENCE:
                break
        return best

    def _distance(self, new: _Person, known: _Person) -> float:
        """Where the two are nearest in time, as a share of how far a person can go. Over 1, they are two people."""
        shared = [number for number in new.boxes if number in known.boxes]
        if not known.boxes or len(shared) > _RETRY_SECONDS * self._per_second:
            return math.inf
        own = np.array(list(new.boxes))
        recent = np.array([number for number in self._frames.numbers if number in known.boxes] or [known.last_seen])
        row, column = np.unravel_index(np.abs(own[:, None] - recent).argmin(), (len(own), len(recent)))
        one, other = new.boxes[own[row]], known.boxes[recent[column]]
        smaller, larger = sorted([_size(one), _size(other)])
        if larger > _MOST_GROWTH * smaller or (shared and boxes.overlaps(one, other) < _LEAST_OVERLAP):
            return math.inf
        reach = _REACH + _REACH_PER_SECOND * abs(own[row] - recent[column]) / self._per_second
        return float(np.linalg.norm(boxes.centres(one) - boxes.centres(other)) / (reach * larger))

    def _middle_of_longest_gap(self, looked_at: list[int]) -> int | None:
        """Of the frames in which the largest person has no pose. With nobody about, only if something moves."""
        present = self._present()
        if not present and not self._frames.is_busy():
            return None
        largest = max(present, key=lambda person: _size(person.boxes[person.last_seen]), default=_Person())
        known = [number for number in self._frames.numbers if number in largest.joints or number in looked_at]
        edges = np.array([self._frames.numbers[0] - 1, *known, self._frames.numbers.stop])
        longest = np.diff(edges).argmax()
        is_long = edges[longest + 1] - edges[longest] - 1 >= _GAP_SECONDS * self._per_second
        return int(edges[longest : longest + 2].mean()) if is_long else None


def _likely_regions(box: np.ndarray) -> Iterator[Region]:
    """For a whole body, upright or lying either way; for one that the box cuts off at the waist; and upside down."""
    (x, y), (width, height) = boxes.centres(box), boxes.sides(box)
    side = 1.3 * max(width, height)
    lying = [Region(x, y, side, math.pi / 2), Region(x, y, side, -math.pi / 2)]
    upright = [Region(x, y, side), Region(x, box[3], 2 * side)]
    yield from [*lying, *upright] if width > 1.5 * height else [*upright, *lying]
    yield Region(x, y, side, math.pi)


def _nearby_regions(region: Region) -> Iterator[Region]:
    """The expected one first. Someone who falls towards the camera turns over within a frame or two."""
    yield region
    for turn in (0, 1, -1):  # radians
        yield region._replace(side=_WIDER * region.side, angle=region.angle + turn)


def _size(box: np.ndarray) -> float:
    return float(np.linalg.norm(boxes.sides(box)))


def _with_shadow(box: np.ndarray) -> np.ndarray:
    return box + _SHADOW_MARGIN * _size(box) * np.array([-1, -1, 1, 1])


def _fits(of_joints: np.ndarray, detected: np.ndarray) -> bool:
    is_inside = boxes.share_inside(of_joints, detected) >= _LEAST_SHARE_INSIDE
    is_large_enough = _size(of_joints) >= _LEAST_SIZE * _size(detected)
    return bool((is_inside and is_large_enough) or boxes.overlaps(of_joints, detected) > _CLEAR_OVERLAP)


def _continues(last: Region, following: Region) -> bool:
    is_near = math.hypot(following.x - last.x, following.y - last.y) <= _LONGEST_STEP * last.side
    return is_near and 1 / _MOST_GROWTH < following.side / last.side < _MOST_GROWTH
