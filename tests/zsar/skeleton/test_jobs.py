import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch

from toys import MOVING, performance
from zsar import ZsarError, skeleton
from zsar.skeleton import Clip, Recipe, load_layout
from zsar.skeleton.feed import Feed
from zsar.skeleton.lists import divide, read_list
from zsar.skeleton.mirroring import mirror_images


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("skeletons"), ["Split;File;LABEL", ";;"]
    for number, label in enumerate([*MOVING] * 8):
        np.save(folder / f"{number}.npy", performance(label, number % 23))
        rows.append(f"{'Train' if number < 18 else 'test'};{number}.npy;{label}")
    np.save(folder / "23.npy", performance("nod", 2))
    (folder / "list.csv").write_text("\r\n".join(rows), "utf-8-sig")
    return folder / "list.csv"


@pytest.mark.parametrize("model", ["agcn", "pbgcn"])
@pytest.mark.slow
def test_train_evaluate_predict_and_draw(cli, listing, tmp_path, model):
    out, clip = tmp_path / "model", listing.with_name("18.npy")
    assert (
        cli(
            "skeleton",
            "train",
            listing,
            "--model",
            model,
            "--layout",
            "coco17",
            "--epochs",
            50,
            "--out",
            out,
            "--format",
            "json",
        ).json["clips"]
        == 18
    )
    scores = cli("skeleton", "evaluate", out, listing, "--format", "json").json
    assert (scores["accuracy"], scores["clips"], scores["duplicates"]) == (100, 6, 1)

    np.save(other := tmp_path / "other.npy", performance("wave", 0, joints=18))
    good, bad = cli("skeleton", "predict", out, clip, other, "--format", "json", status=1).json
    assert good["predictions"][0]["label"] == "wave" and sum(p["score"] for p in good["predictions"]) == pytest.approx(
        1
    )
    assert "openpose18" in bad["error"] and "coco17 (17 joints)" in bad["error"]
    moved = np.load(clip)[..., :2] * 3
    assert skeleton.predict(out, moved)[0].predictions[0].score == pytest.approx(
        good["predictions"][0]["score"], abs=1e-4
    )

    cli("skeleton", "draw", out, clip, "--layer", 2, "--out", picture := tmp_path / "graphs.svg")
    assert ("this clip: from parent" if model == "agcn" else "torso") in picture.read_text()
    cli("skeleton", "draw", "--layout", "ntu25", "--parts", 6, "--out", picture)
    assert "left arm" in picture.read_text()


def test_training_is_seeded(listing, tmp_path):
    recipe = Recipe("pbgcn", epochs=2, parts=6, shared_weights=True, across_edges=True, signals=("positions",))
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        skeleton.train(listing, tmp_path / name, layout="coco17", recipe=recipe, seed=seed)
    one, same, other = ((tmp_path / name / "model.npz").read_bytes() for name in "abc")
    assert one == same != other


def test_a_layout_that_does_not_fit_names_both(cli, listing, tmp_path):
    error = cli("skeleton", "train", listing, "--layout", "openpose18", "--out", tmp_path / "model", status=1).err
    assert "17 joints (as in coco17)" in error and "openpose18 (18 joints)" in error
    with pytest.raises(ZsarError, match=r"ntu25.*body25"):
        Feed(Recipe(), load_layout("body25"), 1, 3, 1).prepare(Clip.of("a", np.ones((2, 25, 3)), "ntu25"))


def test_awkward_arrays_and_labels(listing, tmp_path):
    clips = [performance(label, number) for number, label in enumerate(MOVING)]
    clips[0][0, 0, 2] = 1.08
    skeleton.train(zip(clips, np.array([-1, 0, 1]), strict=True), tmp_path, layout="coco17", recipe=Recipe(epochs=1))
    model = skeleton.SkeletonModel.load(tmp_path)
    assert (model.labels, model.feed.coordinates) == (["-1", "0", "1"], 2)
    centred = np.random.default_rng(0).normal(size=(5, 25, 3))
    assert np.isfinite(Clip.of("a", centred - centred[:, :1]).points).all()
    with pytest.raises(ZsarError, match="transpose"):
        Feed(Recipe(), load_layout("ntu25"), 1, 3, 1).prepare(Clip.of("a", np.ones((3, 9, 25, 2))))


def test_a_clip_that_does_not_fit_costs_only_itself(tmp_path):
    clips = [(performance("wave", 0), "Wave"), (performance("wave", 1), "wave"), (performance("kick", 2), "kick")]
    clips.append((performance("kick", 3, joints=18), "kick"))
    result = skeleton.train(clips, tmp_path, layout="coco17", recipe=Recipe("pbgcn", epochs=1))
    assert (result.clips, result.classes, len(result.failed)) == (3, 2, 1)


@pytest.mark.parametrize(
    ("coordinates", "points", "message"),
    [(2, np.random.default_rng(0).normal(size=(9, 17, 3)), "is 3D"), (3, performance("wave", 0), "is 2D")],
)
def test_a_depth_and_a_confidence_are_not_taken_for_each_other(coordinates, points, message):
    with pytest.raises(ZsarError, match=message):
        Feed(Recipe(), load_layout("coco17"), 1, coordinates, 1).prepare(Clip.of("a", points))


def test_ntus_subject_splits(tmp_path):
    for performer in range(1, 107):
        (tmp_path / f"S001C001P{performer:03}R001A001.skeleton").touch()
    trained, tested = divide(read_list(tmp_path), "cross-subject", 1, 0)
    assert (len(trained), len(tested), sum(int(entry.file.name[9:12]) <= 40 for entry in trained)) == (53, 53, 20)


@pytest.mark.slow
def test_all_ten_halves(listing, tmp_path):
    skeleton.train(listing, tmp_path, layout="coco17", recipe=Recipe("pbgcn", epochs=1), protocol="halves")
    scores = skeleton.evaluate(tmp_path, listing, all_folds=True)
    assert (len(scores.per_fold), scores.clips, scores.per_fold[0]) == (
        10,
        12,
        skeleton.evaluate(tmp_path, listing).accuracy,
    )


def paper_batch(model, points, network):
    feed = Feed(Recipe(model, "paper"), load_layout("ntu25"), 2, 3, 1)
    return torch.from_numpy(feed.batch([feed.prepare(Clip.of("a", points))], network)[0])


def test_pbgcns_published_signals():
    points = torch.randn(1, 7, 25, 3)
    person, absent = paper_batch("pbgcn", points.numpy(), "parts")
    torch.testing.assert_close(person[:6, :, :3], points[0, 1:] - points[0, :-1])
    torch.testing.assert_close(
        person[:7, :, 3:], torch.cat([points[0] - points[0, :, [r - 1]] for r in (5, 9, 13, 17)], dim=-1)
    )
    assert person.shape == (300, 25, 15) and not (person[6, :, :3].any() or person[7:].any() or absent.any())


def test_agcns_published_preprocessing():
    points = np.random.default_rng(0).normal(size=(3, 7, 25, 3)) * np.reshape([0.01, 1, 2], (3, 1, 1, 1))
    points[1, :2] = points[2, 3, 10] = 0
    first, second = joints = paper_batch("agcn", points, "joint")
    assert not first[:, 1].any() and not first[3, 10].any() and torch.equal(first[7:14], first[:7])
    torch.testing.assert_close(second[5] - second[5, 0], second[0] - second[0, 0])
    shoulders = (first[0, 8] - first[0, 4]).numpy()
    np.testing.assert_allclose(shoulders, [np.linalg.norm(points[2, 0, 8] - points[2, 0, 4]), 0, 0], atol=1e-5)
    torch.testing.assert_close(paper_batch("agcn", points, "bone")[:, :, 21], joints[:, :, 21] - joints[:, :, 22])


def test_replacing_the_size_replaces_the_network():
    assert dataclasses.replace(Recipe(), size="paper") == Recipe(size="paper")
    assert dataclasses.replace(Recipe(size="paper", kernel=3), size="default") == Recipe(kernel=3)


def test_a_paper_batch_goes_through_the_network_eight_ntu_clips_at_a_time(tmp_path):
    clips, sizes = np.random.default_rng(0).normal(size=(20, 9, 25, 3)), []

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear) and module.out_features == 2:
            sizes.append(len(output))

    recipe = Recipe("agcn", "paper", epochs=1, streams=("joint",), widths=(4,))
    with torch.nn.modules.module.register_module_forward_hook(note):
        skeleton.train(zip(clips, "ab" * 10, strict=True), tmp_path, layout="ntu25", recipe=recipe)
    assert sizes == [7, 7, 6]


@pytest.mark.parametrize("seed", range(3))
def test_only_classes_that_do_not_depend_on_sides_are_mirrored(seed):
    layout, random, clips = load_layout("coco17"), np.random.default_rng(seed), []
    body = random.normal(size=(17, 2))
    moving = {"1": [9], "2": [10], "3": [13, 14], "turning left": [0]}
    for joints in [*moving.values()] * 6:
        clip = np.tile(body + 0.05 * random.normal(size=(17, 2)), (1, 64, 1, 1)).astype(np.float32)
        clip[0, :, joints, 1] += np.sin(np.linspace(0, 3, 64))
        clips.append(clip + 0.02 * random.normal(size=clip.shape))
    images = mirror_images(clips, [*moving] * 6, layout)
    assert [image is clip for image, clip in zip(images[:4], clips, strict=False)] == [True, True, False, True]
    np.testing.assert_array_equal(images[2][0, :, 13], clips[2][0, :, 14] * (-1, 1))


def test_a_smaller_set_trains_for_fewer_steps_and_a_large_one_keeps_the_full_network():
    layout, steps = load_layout("kinect20"), []
    for clips in (32, 256, 1024, 4096, 40_000):
        recipe = Recipe("pbgcn").for_set(clips, 10, is_flat=False)
        steps.append(recipe.schedule(layout, clips, 1).epochs * clips // 32)
        assert (recipe.dimensions == Recipe().dimensions) == (clips > 2000)
    assert steps == [300, 2400, 4992, 5120, 50_000]
    assert Recipe("pbgcn").for_set(1024, 130, is_flat=False) == Recipe("pbgcn")
    assert Recipe().for_set(1024, 10, is_flat=False) == Recipe()
    assert Recipe(size="paper").for_set(32, 2, is_flat=False) == Recipe(size="paper")


def test_a_saved_model_predicts_as_the_loaded_one_does_and_without_torch(request, tmp_path):
    folder = request.config.rootpath / "tests/formats/v1/agcn"
    np.save(clip := tmp_path / "clip.npy", np.random.default_rng(0).normal(size=(30, 20, 3)))
    saved, loaded = (
        {each.label: each.score for each in skeleton.predict(model, clip, device="cpu")[0].predictions}
        for model in (folder, skeleton.SkeletonModel.load(folder))
    )
    assert saved == pytest.approx(loaded, abs=1e-5)
    script = "import sys, zsar; zsar.skeleton.predict(*sys.argv[1:], device='cpu'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, folder, clip], check=True)
