"""Every model on a real GPU. Elsewhere these are skipped."""

import numpy as np
import pytest
import torch

import zsar
from inputs import write_cad120
from toys import MOVING, performance, toy_problem
from zsar import hoi, skeleton
from zsar.zero_shot.scoring.observations import Observations
from zsar.zero_shot.tsgcn.fitting import train_model
from zsar_base.devices import computing

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def test_float32_is_not_rounded_to_tf32():
    pictures, kernels = torch.randn(8, 64, 32, 32), torch.randn(64, 64, 3, 3)
    with computing():
        found = torch.nn.functional.conv2d(pictures.cuda(), kernels.cuda()).cpu()
    exact = torch.nn.functional.conv2d(pictures.double(), kernels.double())
    assert (found - exact).abs().max() < 1e-3


def test_running_out_of_memory_is_explained():
    with pytest.raises(zsar.ZsarError, match="--device cpu"), computing():
        torch.empty(2**42, device="cuda")


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.01)])
def test_a_scorer_gives_the_cpus_features(tiny_clip, precision, tolerance):
    from zsar.zero_shot.scoring.built_in import load_scorer

    views, engine = np.random.default_rng(0).integers(0, 255, (11, 1, 224, 224, 3), np.uint8), zsar.Engine()
    on_cpu = load_scorer(tiny_clip, zsar.preset(device="cpu", precision="float32"), engine).encode(views)
    scorer = load_scorer(tiny_clip, zsar.preset(device="cuda", precision=precision), engine)
    np.testing.assert_allclose(scorer.encode(views), on_cpu, atol=tolerance)
    np.testing.assert_array_equal(scorer.encode(views)[9], scorer.encode(views[9:10])[0])


@pytest.mark.parametrize("name", ["modern", "paper"])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_tsgcn_learns_repeatably(name, bfloat16):
    graph, scores, actions = toy_problem()
    preset = zsar.preset(
        name, widths=(64, 32), epochs=20, learning_rate=2e-3, batch_size=16, bfloat16=bfloat16, device="cuda"
    )
    one, other = (
        train_model(graph, Observations(scores[actions < 5]), actions[actions < 5], preset).on(graph).logits(scores)
        for _ in range(2)
    )
    np.testing.assert_array_equal(one, other)
    assert (one[:, 5:].argmax(axis=1) + 5 == actions)[actions >= 5].mean() > 0.8


@pytest.mark.parametrize("model", ["agcn", "pbgcn"])
@pytest.mark.parametrize("size", ["default", "paper"])
def test_a_skeleton_model_is_repeatable_and_opens_on_the_cpu(tmp_path, model, size):
    clips = [(performance(label, number), label) for number, label in enumerate([*MOVING] * 4)]
    for name in "ab":
        skeleton.train(clips, tmp_path / name, layout="coco17", recipe=skeleton.Recipe(model, size, 3), device="cuda")
    assert (tmp_path / "a/model.npz").read_bytes() == (tmp_path / "b/model.npz").read_bytes()
    on_gpu, on_cpu = (
        {each.label: each.score for each in skeleton.predict(tmp_path / "a", clips[0][0], device=device)[0].predictions}
        for device in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


def test_gpnn_is_repeatable_and_opens_on_the_cpu(tmp_path):
    (data := tmp_path / "cad120").mkdir()
    write_cad120(data, videos=8)
    for name in "ab":
        hoi.train_cad120(data, tmp_path / name, recipe=hoi.GpnnRecipe(epochs=40), device="cuda")
    assert (tmp_path / "a/model.npz").read_bytes() == (tmp_path / "b/model.npz").read_bytes()
    on_gpu, on_cpu = (hoi.predict_cad120(tmp_path / "a", data, device=device) for device in ("cuda", "cpu"))
    assert [each.label for each in on_gpu] == [each.label for each in on_cpu]
