"""Poses as detectors write them. Each awkward form must reach the network as the clean one does."""

import json

import numpy as np
import pytest

from zsar import ZsarError, skeleton
from zsar.skeleton import Recipe, load_layout, read_clip
from zsar.skeleton.feed import Feed
from zsar.skeleton.lists import divide, read_list

HALF_WIDTHS = [0, 3, -3, 8, -8, 22, -22, 30, -30, 32, -32, 14, -14, 16, -16, 17, -17]
HEIGHTS = [20, 16, 16, 18, 18, 45, 45, 75, 75, 105, 105, 105, 105, 150, 150, 195, 195]


def person(left=600, size=1.0, waves=True, seed=0):
    """[frames, 17, (x, y, confidence)], with a detector's jitter."""
    random = np.random.default_rng(seed)
    points = np.tile(np.stack([HALF_WIDTHS, HEIGHTS], axis=1), (24, 1, 1)) + random.normal(size=(24, 17, 2))
    points[:, 9, 1] -= waves * np.linspace(0, 80, 24)
    return np.dstack([points * size + (left, 100), random.uniform(0.6, 1, (24, 17))]).astype(np.float32)


def prepared(source, recipe=None):
    return Feed(recipe or Recipe(), load_layout("coco17"), 1, 2, 1).prepare(read_clip(source))


def saved(folder, content):
    (path := folder / "clip.json").write_text(json.dumps(content))
    return path


def test_a_joint_in_the_corner_is_missing_whatever_its_confidence(tmp_path):
    missing, unsure = person(), person()
    missing[5:, 3], unsure[5:, 3] = 0, (0, 0, 0.3)
    results = [{"image_id": time, "keypoints": pose.ravel().tolist()} for time, pose in enumerate(unsure)]
    for source in (unsure, saved(tmp_path, results)):
        np.testing.assert_array_equal(prepared(source), prepared(missing))


@pytest.mark.parametrize("size", [1.2, 4])
@pytest.mark.parametrize("recipe", [Recipe(), Recipe("agcn", "paper"), Recipe("pbgcn", "paper")])
def test_a_larger_onlooker_does_not_replace_the_actor(size, recipe):
    both = np.stack([person(200, size, waves=False, seed=1), person()])
    np.testing.assert_array_equal(prepared(both, recipe), prepared(person(), recipe))


def test_people_are_followed_when_their_order_changes():
    both = np.stack([person(), person(300, waves=False, seed=1)])
    both[:, 1::3] = both[::-1, 1::3].copy()
    np.testing.assert_array_equal(prepared(both), prepared(person()))


def test_one_who_leaves_is_not_one_who_enters_far_away(tmp_path):
    poses = [*person(50)[:12], *person(1850)[12:]]
    clip = read_clip(
        saved(tmp_path, [{"image_id": n, "keypoints": pose.ravel().tolist()} for n, pose in enumerate(poses)])
    )
    assert np.isfinite(clip.points[:, :, 0, 0]).sum(axis=1).tolist() == [12, 12]


def test_a_ghost_with_a_low_score_is_not_the_actor(tmp_path):
    ghost = person(200) + np.linspace(0, 200, 24)[:, None, None] * (1, 0, 0)
    results = [
        {"image_id": time, "keypoints": poses[time].ravel().tolist(), "score": score}
        for time in range(24)
        for poses, score in ((ghost, 0.01), (person(), 0.9))
    ]
    np.testing.assert_array_equal(prepared(saved(tmp_path, results)), prepared(person()))


@pytest.mark.parametrize("second", [0 * person(), person(300, seed=1)], ids=["alone", "two"])
@pytest.mark.parametrize("coordinates", [2, 3])
@pytest.mark.parametrize("scale", [1, 1 / 1000])
def test_other_orders_of_the_axes_are_named(second, coordinates, scale):
    right = (np.stack([person(), second]) * (scale, scale, 1))[..., :coordinates]
    assert read_clip(right).points.shape == right.shape
    for wrong, remedy in [
        (right.transpose(3, 1, 2, 0), "3, 1, 2, 0"),
        (right.swapaxes(0, 1), "1, 0, 2, 3"),
        (right[0, :, None], "1, 0, 2, 3"),
    ]:
        with pytest.raises(ZsarError, match=remedy):
            read_clip(wrong)


def test_three_people_in_two_dimensions_are_not_mistaken_for_that():
    crowd = np.stack([person(left, seed=left) for left in (100, 400, 700)])[..., :2]
    np.testing.assert_array_equal(read_clip(crowd).points, crowd)


def test_mmposes_and_stgcns_files(tmp_path):
    frames = [
        {"frame_id": time, "instances": [{"keypoints": pose[:, :2].tolist(), "keypoint_scores": pose[:, 2].tolist()}]}
        for time, pose in enumerate(person())
    ]
    for content in (frames, {"meta_info": {}, "instance_info": frames}):
        np.testing.assert_array_equal(prepared(saved(tmp_path, content)), prepared(person()))
    body = {"pose": np.linspace(0.1, 0.9, 36).tolist(), "score": [0] + [0.8] * 17}
    clip = read_clip(saved(tmp_path, {"data": [{"frame_index": time, "skeleton": [body]} for time in (1, 3)]}))
    assert clip.layout == "openpose18" and np.isfinite(clip.points[0, :, :, 0]).sum(axis=1).tolist() == [17, 0, 17]
    with pytest.raises(ZsarError, match="COCO, MMPose, ST-GCN"):
        read_clip(saved(tmp_path, {"poses": []}))


def test_mediapipes_landmarks_train_and_predict():
    clips = np.random.default_rng(0).uniform((0, 0, -0.5, 0), 1, (2, 9, 33, 4))
    model = skeleton.train(
        zip(clips, "ab", strict=True), layout="mediapipe33", recipe=Recipe("pbgcn", epochs=1, widths=(4,))
    ).model
    with_visibility, without = skeleton.predict(model, [clips[0], clips[0, ..., :3]])
    assert model.feed.coordinates == 3 and with_visibility.predictions == without.predictions != []


def test_ntus_setups_and_its_list_of_samples_to_ignore(tmp_path):
    for setup in range(1, 6):
        (tmp_path / f"S{setup:03}C001P001R001A001.skeleton").touch()
    (ignore := tmp_path / "bad.txt").write_text("These samples have missing skeletons:\r\n\r\nS005C001P001R001A001\r\n")
    sides = divide(read_list(tmp_path, ignore), "cross-setup", 1, 0)
    assert [[entry.file.name[3] for entry in side] for side in sides] == [["2", "4"], ["1", "3"]]
    ignore.rename(tmp_path / "NTU_RGBD120_samples_with_missing_skeletons.txt")
    assert len(read_list(tmp_path)) == 4
