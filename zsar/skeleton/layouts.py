"""A skeleton's joints, bones and parts. The built-in layouts are files of the kind that users write."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from zsar_base.errors import UsageError, parsing
from zsar_base.files import PathLike, read_json
from zsar_base.words import plain_words

MAX_JOINTS = 1000

_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("layout_files").glob("*.json"))}
# Coarser divisions, for a layout that names these six parts.
_MERGES = {
    2: {"axial": ["head", "torso"], "limbs": ["left arm", "right arm", "left leg", "right leg"]},
    4: {"head": ["head"], "arms": ["left arm", "right arm"], "torso": ["torso"], "legs": ["left leg", "right leg"]},
}


@dataclass(frozen=True)
class Layout:
    """Joints count from 0. Each bone is (child, parent), the parent being nearer the root.

    `references` are the joints that PB-GCN measures positions from: the shoulders, then the hips, left first.
    `has_confidence` says that a third coordinate may be a detector's confidence.
    """

    name: str
    joints: list[str]
    root: int
    bones: list[tuple[int, int]]
    parts: dict[str, list[int]]
    references: list[int]
    has_confidence: bool = False

    def __str__(self) -> str:
        return f"{self.name} ({len(self.joints)} joints)"

    @property
    def is_built_in(self) -> bool:
        return self.name in _BUILT_IN

    @cached_property
    def parents(self) -> list[int]:
        """The root is its own parent."""
        parent_of = dict(reversed(self.bones))
        return [parent_of.get(joint, joint) for joint in range(len(self.joints))]

    @cached_property
    def divisions(self) -> dict[int, dict[str, list[int]]]:
        """The ways to divide the body, by number of parts."""
        divisions = {1: {"body": list(range(len(self.joints)))}}
        if set(self.parts) == {name for names in _MERGES[2].values() for name in names}:
            for count, groups in _MERGES.items():
                divisions[count] = {
                    group: sorted({joint for name in names for joint in self.parts[name]})
                    for group, names in groups.items()
                }
        return divisions | ({len(self.parts): self.parts} if self.parts else {})

    def divided(self, parts: int | None) -> dict[str, list[int]]:
        """By default into four parts, or failing that into as many as the layout names."""
        count = parts or (4 if 4 in self.divisions else max(self.divisions))
        if count not in self.divisions:
            raise UsageError(
                f"the layout {self} divides into {' or '.join(map(str, self.divisions))} parts, not {count}"
            )
        return self.divisions[count]


def load_layout(layout: "Layout | PathLike") -> Layout:
    """Read a skeleton's joints, bones and parts.

    Args:
        layout: A built-in layout's name, or a JSON file.

    Returns:
        The `Layout`.

    Example:
        >>> len(skeleton.load_layout("coco17").joints)
        17
    """
    if isinstance(layout, Layout):
        return layout
    path = _BUILT_IN.get(str(layout), Path(layout))
    if not path.is_file():
        raise UsageError(f"unknown layout {str(layout)!r}; give a JSON file, or one of {', '.join(_BUILT_IN)}")
    with parsing(path, "is not a layout"):
        return _parse(str(layout) if str(layout) in _BUILT_IN else _own_name(path), read_json(path))


def _own_name(path: Path) -> str:
    """A user's `body25.json` must not pass for the built-in layout."""
    return f"my {path.stem}" if path.stem in _BUILT_IN else path.stem


def describe_joints(count: int) -> str:
    """Names the built-in layouts of this size, for an error message."""
    names = [name for name in _BUILT_IN if len(load_layout(name).joints) == count]
    return f"{count} joints" + (f" (as in {' or '.join(names)})" if names else "")


def _parse(name: str, data: dict[str, Any]) -> Layout:
    given = data["joints"]
    if not 2 <= (given if isinstance(given, int) else len(given)) <= MAX_JOINTS:
        raise ValueError(f"a layout has 2 to {MAX_JOINTS} joints")
    joints = [f"joint {n + 1}" for n in range(given)] if isinstance(given, int) else list(map(str, given))
    by_name = {plain_words(joint): index for index, joint in enumerate(joints)}
    if len(by_name) < len(joints):
        raise ValueError("two joints have the same name")
    # Bones reach every joint, so a 0 among them shows whether numbers count from 0 or from 1.
    first = 0 if any(0 in bone for bone in data["bones"]) else 1

    def joint(given: str | int) -> int:
        index = given - first if isinstance(given, int) else by_name.get(plain_words(given), -1)
        if not 0 <= index < len(joints):
            raise ValueError(f"{given!r} is not one of its {len(joints)} joints")
        return index

    if any(len(bone) != 2 or joint(bone[0]) == joint(bone[1]) for bone in data["bones"]):
        raise ValueError("each bone is a pair of different joints")
    root = joint(data.get("root", first))
    bones = _directed(joints, root, [(joint(one), joint(other)) for one, other in data["bones"]])
    listed = data.get("parts", {})
    named = listed.items() if isinstance(listed, dict) else ((f"part {n}", part) for n, part in enumerate(listed, 1))
    parts = {plain_words(part): sorted(set(map(joint, members))) for part, members in named}
    if parts and (left_out := set(range(len(joints))).difference(*parts.values())):
        raise ValueError(f"{joints[min(left_out)]!r} is in no part")
    references = [joint(given) for given in data.get("references", [])] or [root]
    return Layout(name, joints, root, bones, parts, references, bool(data.get("has_confidence")))


def _directed(joints: list[str], root: int, bones: list[tuple[int, int]]) -> list[tuple[int, int]]:
    neighbours: list[set[int]] = [set() for _ in joints]
    for one, other in bones:
        neighbours[one].add(other)
        neighbours[other].add(one)
    directed = []
    reached = {root}
    done = set()
    queue = deque([root])
    while queue:
        parent = queue.popleft()
        done.add(parent)
        for child in sorted(neighbours[parent] - done):
            directed.append((child, parent))
            if child not in reached:
                reached.add(child)
                queue.append(child)
    if apart := set(range(len(joints))) - reached:
        raise ValueError(f"no bones connect {joints[min(apart)]!r} to the root")
    return directed
