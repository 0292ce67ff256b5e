"""Acclaim motion capture, as in HDM05: joint angles (AMC) on a skeleton (ASF), by forward kinematics."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

_METRES_PER_INCH = 0.0254


@dataclass(frozen=True)
class _Bone:
    offset: np.ndarray
    axis: np.ndarray  # C, a rotation matrix
    channels: list[str]


def read_acclaim(path: Path) -> np.ndarray:
    """[frames, joints, 3] in metres: the root, then each bone's far end in the ASF's order.

    G = G_parent · C · R · C⁻¹, and a bone ends at its parent's end + G · (length · direction).
    """
    sections = _sections(_skeleton_for(path))
    units = _fields(sections["units"])
    bones, frames = _bones(sections, units.get("angle", ["deg"])[0] == "deg"), _frames(path)
    in_degrees = ":radians" not in _text(path)

    def channels(name: str, kind: str) -> np.ndarray:
        values, wanted = np.zeros((len(frames), 3)), bones[name].channels
        if wanted:
            if any(len(frame.get(name, ())) != len(wanted) for frame in frames):
                raise ValueError(f"a frame lacks the {len(wanted)} values of {name}")
            given = np.array([frame[name] for frame in frames], float)
            for column, channel in enumerate(wanted):
                if channel[0] == kind:
                    values[:, "xyz".index(channel[1])] = given[:, column]
        return values

    def local(name: str) -> np.ndarray:
        turn = scipy.spatial.transform.Rotation.from_euler("xyz", channels(name, "r"), degrees=in_degrees).as_matrix()
        return bones[name].axis @ turn @ bones[name].axis.T

    turns, ends = {"root": local("root")}, {"root": channels("root", "t")}
    families = [line.split() for line in sections["hierarchy"].splitlines()]
    children = {family[0]: family[1:] for family in families if len(family) > 1}
    parents = ["root"]
    while parents:
        for child in children.pop(parent := parents.pop(), ()):
            turns[child] = turns[parent] @ local(child)
            ends[child] = ends[parent] + turns[child] @ bones[child].offset
            parents.append(child)
    return np.stack([ends[name] for name in bones], axis=1) / float(units.get("length", ["1"])[0]) * _METRES_PER_INCH


def _skeleton_for(path: Path) -> Path:
    """`HDM_bd_walk_001_120.amc` belongs to `HDM_bd.asf`, in its folder or the one above."""
    pieces = path.stem.split("_")
    for folder in (path.parent, path.absolute().parent.parent):
        for length in range(len(pieces), 0, -1):
            for suffix in (".asf", ".ASF"):
                if (candidate := folder / ("_".join(pieces[:length]) + suffix)).is_file():
                    return candidate
    raise ValueError(f"needs its skeleton, such as {'_'.join(pieces[:2])}.asf, beside it")


def _text(path: Path) -> str:
    # Only comments hold anything but ASCII, in any encoding.
    return re.sub(r"#.*", "", path.read_text(encoding="utf-8-sig", errors="ignore")).lower()


def _sections(path: Path) -> dict[str, str]:
    pieces = re.split(r"^\s*:(\w+)", _text(path), flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def _fields(block: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for line in block.splitlines() if (words := line.split())}


def _bones(sections: dict[str, str], in_degrees: bool) -> dict[str, _Bone]:
    def rotation(angles: list[str], order: str) -> np.ndarray:
        ordered = [float(angles["xyz".index(axis)]) for axis in order]
        return scipy.spatial.transform.Rotation.from_euler(order, ordered, degrees=in_degrees).as_matrix()

    root = _fields(sections["root"])
    bones = {"root": _Bone(np.zeros(3), rotation(root["orientation"], root["axis"][0]), root["order"])}
    for block in re.findall(r"\bbegin\b(.*?)\bend\b", sections["bonedata"], re.DOTALL):
        bone = _fields(block)
        offset = float(bone["length"][0]) * np.array(bone["direction"], float)
        bones[bone["name"][0]] = _Bone(offset, rotation(bone["axis"], bone["axis"][3]), bone.get("dof", []))
    return bones


def _frames(path: Path) -> list[dict[str, list[str]]]:
    frames = [_fields(block) for block in re.split(r"^\s*\d+\s*$", _text(path), flags=re.MULTILINE)[1:]]
    if not frames:
        raise ValueError("holds no frames")
    return frames
