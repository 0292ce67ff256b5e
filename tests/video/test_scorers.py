import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers

import media
import zsar
from video.encoders.image_text import TextEncoder
from video.encoders.modules import image_tower
from video.encoders.network import torch_runner
from video.encoders.weights import locate
from video.features import map_videos
from video.sources import Source
from zsar.engine import SHARED_ENGINE
from zsar.presets import SIGLIP
from zsar.zero_shot.scoring import built_in
from zsar_base.errors import ZsarError

RESNET = "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def pictures(footage):
    return [picture for _, picture in media.pictures_at(footage / "bikes.mp4", (10, 100, 200))]


def load_scorer(name, precision="int8", sampling="middle"):
    return built_in.load_scorer(name, zsar.preset(precision=precision, sampling=sampling), SHARED_ENGINE)


def text_vectors(scorer, texts):
    return TextEncoder(
        locate(scorer.name, SHARED_ENGINE.cache), "int8" if scorer.name == SIGLIP else "float32", SHARED_ENGINE
    )(texts)


def encoded(scorer, pictures):
    return scorer.encode(np.stack([scorer.framing.apply(picture) for picture in pictures])[:, None])


def reference_vectors(name, pictures, texts):
    model, processor = (
        transformers.AutoModel.from_pretrained(name).eval(),
        transformers.AutoProcessor.from_pretrained(name),
    )
    length = model.config.text_config.max_position_embeddings
    with torch.inference_mode():
        output = model(
            **processor(text=texts, images=pictures, padding="max_length", max_length=length, return_tensors="pt")
        )
    return output.image_embeds.numpy(), output.text_embeds.numpy()


@pytest.mark.slow
def test_int8_and_half_precision_siglip_stay_close_to_transformers(pictures):
    scorer, texts = load_scorer(SIGLIP), ["A photo of a Yo-Yo!", "someone's bicycle"]
    images, words = reference_vectors(locate(SIGLIP, SHARED_ENGINE.cache).folder, pictures, texts)
    assert (encoded(scorer, pictures) * images).sum(axis=1).min() > 0.97
    assert (text_vectors(scorer, texts) * words).sum(axis=1).min() > 0.999
    np.testing.assert_array_equal(encoded(scorer, pictures)[1], encoded(scorer, pictures[1:2])[0])

    tower, types = image_tower(locate(SIGLIP, SHARED_ENGINE.cache)), set()
    for layer in (module for module in tower.modules() if isinstance(module, torch.nn.Linear)):
        layer.register_forward_hook(lambda module, inputs, output: types.add(output.dtype))
    in_half = torch_runner(tower, "cpu", half=True)(np.stack([scorer.framing.apply(picture) for picture in pictures]))
    assert types == {torch.float16} and (in_half * images).sum(axis=1).min() > 0.999


def test_a_clip_folder_is_a_scorer(tiny_clip, pictures):
    scorer, (images, words) = (
        load_scorer(tiny_clip, "float32"),
        reference_vectors(tiny_clip, pictures, ["a dog", "rowing."]),
    )
    np.testing.assert_allclose(encoded(scorer, pictures), images, atol=0.02)
    np.testing.assert_allclose(text_vectors(scorer, ["a dog", "rowing."]), words, atol=1e-4)


def test_a_folders_own_preprocessing_is_followed_wherever_it_is_saved(tiny_clip, pictures, tmp_path):
    folder = shutil.copytree(tiny_clip, tmp_path / "clip")
    before = encoded(load_scorer(str(folder), "float32"), pictures)
    (folder / "preprocessor_config.json").unlink()
    squashing = transformers.CLIPImageProcessor(size={"height": 256, "width": 288}, image_mean=[0.9, 0.1, 0.5])
    transformers.CLIPProcessor(squashing, transformers.AutoTokenizer.from_pretrained(folder)).save_pretrained(folder)
    expected, _ = reference_vectors(folder, pictures, ["a"])
    np.testing.assert_allclose(encoded(load_scorer(str(folder), "float32"), pictures), expected, atol=0.02)
    assert np.abs(before - expected).max() > 0.05


def test_a_folder_without_its_tokenizer_or_some_weights_is_refused(tiny_clip, tmp_path):
    folder = shutil.copytree(tiny_clip, tmp_path / "clip", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(ZsarError, match="no tokenizer"):
        zsar.Classifier("rowing", preset=zsar.preset(scorer=str(folder)))
    folder = shutil.copytree(tiny_clip, tmp_path / "classifier")
    transformers.CLIPForImageClassification.from_pretrained(tiny_clip).save_pretrained(folder)
    with pytest.raises(ZsarError, match=r"lacks \d+ of a CLIPModel's weights"):
        zsar.Classifier("rowing", preset=zsar.preset(scorer=str(folder)))


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    script = (
        "import os, video.encoders.network; print(os.environ['ORT_DISABLE_TELEMETRY'], flush=True); import onnxruntime"
    )
    homes = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment | homes, text=True) == "1\n"
    assert list(tmp_path.iterdir()) == []


def test_the_runner_for_cuda_pads_batches_and_keeps_rows_apart(tiny_clip):
    module = image_tower(locate(tiny_clip, SHARED_ENGINE.cache))
    frames = np.random.default_rng(0).integers(0, 255, (11, 224, 224, 3), np.uint8)
    with torch.inference_mode():
        expected = module(torch.from_numpy(frames)).numpy()
    np.testing.assert_allclose(torch_runner(module, "cpu", half=True)(frames), expected, atol=0.01)


def test_a_timm_classifier_equals_timm(pictures):
    model = timm.create_model(f"local-dir:{locate(RESNET, SHARED_ENGINE.cache).folder}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.inference_mode():
        expected = model(torch.stack([prepare(picture) for picture in pictures])).softmax(dim=1)
    np.testing.assert_allclose(encoded(load_scorer(RESNET, "float32"), pictures), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({"label_names": {"0": "dog", "2": "cat"}}, ["dog", "", "cat"]),
        ({"label_names": ["n1", "n2", "n3"], "label_descriptions": {"n1": "a", "n2": "b", "n3": "c"}}, ["a", "b", "c"]),
    ],
)
def test_timms_other_forms_of_labels_and_cropping(tmp_path, pictures, labels, names):
    preprocessing = {"input_size": [3, 64, 64], "crop_pct": 0.9, "crop_mode": "squash", "interpolation": "bicubic"}
    (tmp_path / "config.json").write_text(json.dumps({"num_classes": 3, "pretrained_cfg": preprocessing, **labels}))
    scorer = load_scorer(str(tmp_path))
    assert scorer.classes == names
    expected = timm.data.create_transform(**preprocessing, normalize=False)(pictures[0]).permute(1, 2, 0)
    np.testing.assert_array_equal(scorer.framing.apply(pictures[0]), expected)


@pytest.mark.slow
def test_googlenet_from_a_weights_file_equals_torchvision(tmp_path, pictures):
    torch.manual_seed(0)
    model = torchvision.models.googlenet(transform_input=True, aux_logits=True, init_weights=False)
    batch = torch.stack(
        [torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.transforms()(picture) for picture in pictures]
    )
    with torch.no_grad():
        for _ in range(20):  # give the batch norms real statistics, or the output would not depend on the input
            model(batch)
        expected = model.eval()(batch).softmax(dim=1)
    torch.save(model.state_dict(), weights := tmp_path / "googlenet.pth")
    np.testing.assert_allclose(encoded(load_scorer(str(weights), "float32"), pictures), expected, rtol=1e-4)
    assert (expected[0] / expected[2] - 1).abs().max() > 0.005


def test_a_failed_googlenet_download_names_the_ways_past_it(tmp_path, monkeypatch):
    from conceptnet_server import serving

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    with serving() as server, pytest.raises(ZsarError, match=r"--scorer FILE\.pth.*--scorer timm/"):
        server.always = 502
        monkeypatch.setattr(
            torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.value, "url", f"{server.url}/googlenet-1378be20.pth"
        )
        _ = load_scorer("googlenet").identity


def features(scorer, path, segments=None):
    def read(video):
        return video.features(scorer, segments), video.was_decoded

    return next(map_videos(read, [Source(path)], "pyav", SHARED_ENGINE))


def test_all_frames_are_averaged_within_each_segment(tmp_path, footage):
    pictures = [picture.resize((320, 136)) for _, picture in media.pictures_at(footage / "bikes.mp4", range(0, 240, 5))]
    path, scorer = media.write(tmp_path / "a.mp4", list(map(np.asarray, pictures))), load_scorer(RESNET, "float32")
    each = encoded(scorer, [picture for _, picture in media.pictures_at(path, range(48))])
    np.testing.assert_allclose(
        features(load_scorer(RESNET, "float32", "all"), path)[0], each.reshape(16, 3, -1).mean(axis=1), atol=1e-6
    )
    np.testing.assert_allclose(features(scorer, path)[0], each[1::3], atol=1e-6)


def test_the_cache_serves_only_the_same_file_scorer_and_frames(own_home, tmp_path, footage, tiny_clip):
    scorer, path = load_scorer(RESNET, "float32"), shutil.copy2(footage / "bikes.mp4", tmp_path / "a.mp4")
    assert features(scorer, path, [7])[1]
    first, was_decoded = features(scorer, path)
    assert was_decoded and not features(scorer, path)[1]
    np.testing.assert_array_equal(features(scorer, shutil.copy(path, tmp_path / "b.mp4"))[0], first)
    assert features(load_scorer(tiny_clip, "float32"), path)[1]
    shutil.copy2(footage / "carphone_pristine.mp4", path)
    assert not np.allclose(features(scorer, path)[0], first)


def test_a_model_is_fetched_though_the_hubs_timeout_is_endless(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSAR_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**12)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert locate(RESNET, SHARED_ENGINE.cache).folder.is_relative_to(tmp_path)
