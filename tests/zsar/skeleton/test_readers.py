import json

import numpy as np
import pytest

from zsar.skeleton import load_layout, read_clip
from zsar.skeleton.lists import divide, read_list
from zsar_base.errors import ZsarError


def ntu_text(frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, x in bodies.items():
            lines += [f"{body} 0 1 1 0 0 0 0.1 0.2 2", 25, *(f"{x} {joint} 3 0 0 0 0 1 0 0 0 2" for joint in range(25))]
    return "\r\n".join(map(str, lines))


def test_ntu_bodies_are_followed_by_their_long_ids(tmp_path):
    one, other = 72057594037931101, 72057594037931102
    (path := tmp_path / "a.skeleton").write_text(
        text := ntu_text([{one: 1, other: 2}, {}, {other: 2, one: 1}, {other: 2}])
    )
    np.testing.assert_array_equal(read_clip(path).points[:, :, 7, 0], [[1, np.nan, 1, np.nan], [2, np.nan, 2, 2]])
    for content, cause in ((text[: text.rindex("\n")], "truncated after 3 frames"), (ntu_text([{}]), "no skeleton")):
        path.write_text(content)
        with pytest.raises(ZsarError, match=cause):
            read_clip(path)


ASF = """# f\xfcr
:units
  length 0.0254
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  orientation 0 0 0
:bonedata
  begin
    name hip
    direction 1 0 0
    length 1
    axis 0 0 0 XYZ
  end
  begin
    name leg
    direction 0.6 0 0.8
    length 2
    axis 0 1e-014 90 XYZ
    dof rx
    limits (-10.0 170.0)
  end
:hierarchy
  begin
    root hip
    hip leg
  end
"""


def test_forward_kinematics_worked_out_by_hand(tmp_path):
    (tmp_path / "HDM_xx.asf").write_bytes(ASF.replace("\n", "\r\n").encode("latin-1"))
    motion = "#\xfc\n:DEGREES\n1\nleg 90\nroot 5 0 0 0 0 0\n2\nroot 5 0 0 90 0 90\nleg 0e-014\n"
    (path := tmp_path / "HDM_xx_kick_001_120.amc").write_bytes(motion.encode("latin-1"))
    # The leg's own x axis is the world's y. In frame 2 the root turns about x, then z.
    expected = [[[5, 0, 0], [6, 0, 0], [7.6, 0, -1.2]], [[5, 0, 0], [5, 1, 0], [6.6, 2.2, 0]]]
    np.testing.assert_allclose(read_clip(path).points[0], expected, atol=1e-6)
    with pytest.raises(ZsarError, match=r"HDM_yy\.asf"):
        read_clip(path.rename(tmp_path / "HDM_yy_kick_001_120.amc"))


def keypoints(x, joints):
    return [value for joint in range(joints) for value in ((0, 0, 0) if joint == 3 else (x, 10 * joint, 0.9))]


def test_openpose_people_are_tracked_and_clips_told_apart(tmp_path):
    for clip, number, places in [
        ("a", 0, [100, 500]),
        ("a", 1, [505, 101]),
        ("a", 2, []),
        ("a", 4, [510]),
        ("a_2", 0, [7]),
    ]:
        people = [{"person_id": [-1], "pose_keypoints_2d": keypoints(x, 25)} for x in places]
        (tmp_path / f"{clip}_{number:012}_keypoints.json").write_text(json.dumps({"people": people}))
    clip = read_clip(tmp_path / "a")
    np.testing.assert_array_equal(clip.points[:, :, 0, 0], [[100, 101, *[np.nan] * 3], [500, 505, np.nan, np.nan, 510]])
    assert clip.layout == "body25" and np.isnan(clip.points[:, :, 3]).all()
    with pytest.raises(ZsarError, match="holds 2 clips"):
        read_clip(tmp_path)


def test_coco_images_are_frames_in_name_order(tmp_path):
    annotations = [
        {"image_id": 1, "keypoints": keypoints(10, 17)},
        {"image_id": 2, "keypoints": keypoints(2, 17)},
        {"image_id": 2, "keypoints": [0] * 51},
    ]
    images = [{"id": 1, "file_name": "10.jpg"}, {"id": 2, "file_name": "2.jpg"}]
    (path := tmp_path / "a.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    assert read_clip(path).points[:, :, 0, 0].tolist() == [[2, 10]]


def test_zero_joints_are_missing_and_pickles_are_refused(tmp_path):
    (points := np.ones((2, 20, 3)))[1, 4] = 0
    (tmp_path / "a.json").write_text(json.dumps({"skeletons": points.tolist()}))
    np.save(tmp_path / "a.npy", points)
    for name in ("a.json", "a.npy"):
        assert np.argwhere(np.isnan(read_clip(tmp_path / name).points[0, :, :, 0])).tolist() == [[1, 4]]
    np.save(tmp_path / "flat.npy", np.ones((5, 60)))
    np.save(tmp_path / "pickle.npy", np.array([print], object))
    for name, cause in {
        "flat.npy": r"expected \[frames, joints.*\[5, 60\]",
        "pickle.npy": "objects",
        "gone.npy": "No such",
    }.items():
        with pytest.raises(ZsarError, match=cause):
            read_clip(tmp_path / name)


@pytest.mark.parametrize("name", ["ntu25", "kinect20", "hdm05", "coco17", "openpose18", "body25", "mediapipe33"])
def test_built_in_parts_overlap_and_cover_every_bone(name):
    layout = load_layout(name)
    assert sorted(layout.divisions) == [1, 2, 4, 6] and len(layout.bones) == len(layout.joints) - 1
    for parts in layout.divisions.values():
        assert all(any(set(bone) <= set(part) for part in parts.values()) for bone in layout.bones)


@pytest.mark.parametrize("bones", [[[0, 1], [2, 1]], [[2, 1], [2, 3]], [["Hip", "knee"], ["foot", "knee"]]])
def test_a_layout_file_may_count_from_0_or_1_or_use_names(tmp_path, bones):
    (path := tmp_path / "leg.json").write_text(
        json.dumps({"joints": ["hip", "knee", "foot"], "bones": bones, "parts": bones})
    )
    assert (load_layout(path).parents, list(load_layout(path).divided(None).values())) == ([0, 0, 1], [[0, 1], [1, 2]])
    path.write_text(json.dumps({"joints": ["hip", "knee", "foot"], "bones": bones[:1]}))
    with pytest.raises(ZsarError, match="no bones connect 'foot'"):
        load_layout(path)


def test_protocols_read_file_names(tmp_path):
    for name in ("S001C001P001R001A001", "S001C002P003R001A002", "S001C003P038R001A002"):
        (tmp_path / f"{name}.skeleton").touch()
    for protocol, tested in {"cross-view": "C001P001", "cross-subject": "C002P003"}.items():
        assert [entry.file.name[4:12] for entry in divide(read_list(tmp_path), protocol, 1, 0)[1]] == [tested]
    (hdm := tmp_path / "hdm").mkdir()
    for take in range(24):
        (hdm / f"HDM_bd_{'hop' if take < 8 else 'kick'}_{take:03}_120.amc").touch()
    halves = [divide(read_list(hdm), "halves", fold, 0)[0] for fold in (1, 2)]
    assert halves[0] != halves[1] and [entry.label for entry in halves[0]] == ["hop"] * 4 + ["kick"] * 8


def test_the_sample_files(shared):
    for path in shared("skeleton/hdm05-samples.tar.xz").rglob("*.amc"):
        (points,) = read_clip(path).points
        lengths = np.linalg.norm(points - points[:, load_layout("hdm05").parents], axis=-1)
        assert np.ptp(lengths, axis=0).max() < 1e-5 and 0.35 < lengths[0, 2] < 0.5
        assert 1.2 < np.ptp(points[..., 1], axis=1).max() < 2.5
    ntu = {
        path.stem: read_clip(path).points.shape for path in shared("skeleton/ntu-samples.tar.xz").rglob("*.skeleton")
    }
    assert sorted(shape[0] for shape in ntu.values()) == [1, 1, 1, 1, 2] and ntu["S001C003P008R002A058"][0] == 2
    flat = shared("skeleton/keypoints-2d.tar.xz") / "keypoints-2d"
    assert sum(read_clip(flat / "openpose" / clip).points.shape[1] for clip in ("Kick_9", "Kick_13")) == 179
    assert np.isfinite(read_clip(flat / "coco17/test_coco.json").points).any(axis=(2, 3)).sum() == 12
    assert read_clip(shared("skeleton/nw-ucla.tar.xz") / "all_sqe/a02_s09_e04_v02.json").points.shape == (1, 1, 20, 3)
