import json

import pytest
import torch
import transformers
from PIL import Image

import media
import zsar
from inputs import write_cad120
from video.encoders.weights import DETR, locate
from zsar import ZsarError, hoi
from zsar.hoi.cad120 import for_anticipation, read_cad120
from zsar.hoi.detector import Detector
from zsar.hoi.image_files import ImageNames, read_boxes
from zsar.hoi.stills import Still


@pytest.fixture(scope="module")
def cad120(tmp_path_factory):
    return write_cad120(tmp_path_factory.mktemp("cad120"), videos=8)


def test_features_land_in_their_own_columns(cad120):
    scene = read_cad120(cad120)[0].scene

    def first_hot(values):
        return int(values.argmax()) if values.any() else None

    moving = scene.labels[:, 0].tolist().index(1)
    assert scene.labels[moving].tolist() == [1, 0, 1]
    assert list(map(first_hot, scene.nodes[moving])) == [20, 640, 650]
    assert [first_hot(scene.edges[moving, v, w]) for v, w in ((0, 1), (1, 0), (1, 2), (2, 1))] == [20, 20, 400, 410]
    assert [first_hot(scene.edges[step, v, v]) for step in (0, 1) for v in (0, 1)] == [None, None, 600, 790]
    assert scene.links[moving, 0, 1:].tolist() == [1, 0] and scene.links[:, 2, 2].tolist() == [0, 1, 1]
    assert for_anticipation(scene).labels.tolist() == [*scene.labels[1:].tolist(), [-1] * 3]


def test_cad120_evaluate_train_and_predict(cli, cad120, tmp_path):
    scores = cli("hoi", "evaluate", "cad120", cad120, "--epochs", 80, "--format", "json").json
    assert (scores["sub_activity_f1"], scores["affordance_f1"], scores["subjects"]) == (100, 100, ["0", "1"])
    assert scores["link_accuracy"] > scores["constant_link_accuracy"]
    cli("hoi", "train", "cad120", cad120, "--anticipate", "--epochs", 1, "--out", tmp_path)
    assert hoi.HoiModel.load(tmp_path).network.architecture.memory == "forwards"
    rows = cli("hoi", "predict", tmp_path, cad120, "--format", "json").json
    assert len(rows) == 8 * 3 * 3 and [(row["segment"], row["node"]) for row in rows[:2]] == [
        (2, "human"),
        (2, "object 1"),
    ]


def test_the_sample_has_its_published_counts(shared, tmp_path):
    for part in (shared("hoi/cad120.tar.xz") / "cad120").iterdir():
        (tmp_path / part.name).symlink_to(part)
    (tmp_path / "videos.tsv").symlink_to(shared("hoi/videos.tsv"))
    scenes = [video.scene for video in read_cad120(tmp_path)]
    assert (len(scenes), sum(len(s.labels) for s in scenes), sum(int(s.is_present[:, 1:].sum()) for s in scenes)) == (
        124,
        1171,
        2714,
    )


@pytest.mark.slow
def test_images_from_the_real_detector_to_drawn_triples(cli, footage, tmp_path):
    (images := tmp_path / "images").mkdir()
    media.pictures_at(footage / "carphone_pristine.mp4", [0])[0][1].save(images / "man.jpg")
    Image.new("RGB", (64, 64), "skyblue").save(images / "sky.jpg")
    (boxes := tmp_path / "boxes.csv").write_text(
        "image,label,x1,y1,x2,y2\nman.jpg,tie,70,110,110,140\nman.jpg,Person,10,15,160,143\nman.jpg,car,120,0,175,90"
    )
    pairs = {
        "file_name": "man.jpg",
        "boxes_h": [[10, 15, 160, 143]],
        "boxes_o": [[70, 110, 110, 140]],
        "actions": [1],
        "objects": [0],
    }
    (truth := tmp_path / "truth.json").write_text(
        json.dumps({"classes": ["hold obj", "wear"], "objects": ["tie"], "annotations": [pairs]})
    )
    cli(
        "hoi",
        "train",
        "vcoco",
        truth,
        "--images",
        images,
        "--boxes",
        boxes,
        "--epochs",
        40,
        "--out",
        model := tmp_path / "model",
    )

    (images / "text.jpg").write_text("not an image")
    outcome = cli(
        "hoi", "predict", model, images, "--boxes", boxes, "--draw", tmp_path / "drawn", "--format", "json", status=1
    )
    man, sky, text = outcome.json
    assert (man["interactions"][0]["verb"], man["interactions"][0]["object"]) == ("wear obj", "tie")
    assert man["adjacency"][0][1] > 0.5 > man["adjacency"][0][2]
    assert sky["interactions"] == [] and "not an image" in text["error"]
    assert sorted(path.name for path in (tmp_path / "drawn").glob("*.png")) == ["man.png", "sky.png"]
    (saved := tmp_path / "predictions.json").write_text(outcome.out)
    assert cli("hoi", "evaluate", "vcoco", truth, "--predictions", saved, "--format", "json").json["scenario_1"] == 100

    (videos := tmp_path / "videos").mkdir()
    (videos / "man.mp4").symlink_to(footage / "carphone_pristine.mp4")
    frames = cli("hoi", "predict", model, videos, "--draw", tmp_path / "frames", "--format", "json").json
    assert [round(each["seconds"], 1) for each in frames] == [0.7, 2.0, 3.3]
    assert all(each["detections"][0]["label"] == "person" and each["interactions"] for each in frames)
    assert len({file.read_bytes() for file in (tmp_path / "frames").glob("*.png")}) == 3

    assert hoi.predict_images(model, images / "man.jpg")[0].detections[0].label == "person"
    boxes.write_text("image,label,x1,y1,x2,y2\nman.jpg,person,10,15,160,143")
    assert {each.object for each in hoi.predict_images(model, images / "man.jpg", boxes=boxes)[0].interactions} == {
        None
    }


def test_images_that_share_a_name_are_told_apart(tmp_path):
    names = ImageNames(["/data/v1/1.jpg", "/data/v2/1.jpg", "/data/v2/1.png", "/data/000000000007.jpg"])
    assert [names.find(name) for name in ("v1/1.jpg", "v2/1.jpg", "COCO_val2014_000000000007.jpg", "2.jpg")] == [
        "/data/v1/1.jpg",
        "/data/v2/1.jpg",
        "/data/000000000007.jpg",
        None,
    ]
    with pytest.raises(ZsarError, match="could be"):
        names.find("1.jpg")
    assert names.find("v3/1.jpg") is None
    assert names.find("val2014/COCO_val2014_000000000007.jpg") == "/data/000000000007.jpg"
    assert ImageNames(["1.jpg"]).find("v3/1.jpg") == "1.jpg"


def write_pairs(path, *entries):
    boxes = {"file_name": "a.jpg", "boxes_h": [[0, 0, 9, 9]], "boxes_o": [[5, 5, 20, 20]], "objects": [0]}
    annotations = [boxes | entry for entry in entries]
    path.write_text(json.dumps({"classes": ["hold", "ride"], "objects": ["horse"], "annotations": annotations}))
    return path


def test_entries_for_one_image_are_joined_and_a_plain_verb_is_scored(tmp_path):
    truth = write_pairs(tmp_path / "truth.json", {"actions": [0]}, {"actions": [1]})
    (image,) = hoi.read_annotations([truth, truth]).images
    assert [each.verb for each in image.interactions] == ["hold obj", "ride obj"]
    guess = {"person_box": [0, 0, 9, 9], "verb": "hold", "object_box": [5, 5, 20, 20], "score": 1}
    (predictions := tmp_path / "predictions.json").write_text(json.dumps([{"image": "a.jpg", "interactions": [guess]}]))
    assert hoi.evaluate_images(truth, predictions=predictions).scenario_1 == 50


@pytest.mark.parametrize(
    ("entry", "cause"), [({"actions": [-1]}, "-1 is not"), ({"actions": [0], "file_name": 7}, "7")]
)
def test_a_malformed_entry_is_named(tmp_path, entry, cause):
    with pytest.raises(ZsarError, match=f"truth.json.*{cause}"):
        hoi.read_annotations(write_pairs(tmp_path / "truth.json", entry))


def test_a_comma_that_may_mark_thousands_is_refused(tmp_path):
    (boxes := tmp_path / "boxes.csv").write_text("image;label;x1;y1;x2;y2\na.jpg;person;0,5;0;1,200;90")
    with pytest.raises(ZsarError, match=r"line 2.*x2.*ambiguous"):
        read_boxes(boxes, ["a.jpg"])


def test_the_compiled_detector_finds_what_transformers_does(footage, tmp_path):
    picture = media.pictures_at(footage / "carphone_pristine.mp4", [0])[0][1]
    picture.save(path := tmp_path / "man.png")
    folder = locate(DETR, zsar.Engine().cache).folder
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    with torch.inference_mode():
        output = transformers.AutoModelForObjectDetection.from_pretrained(folder)(
            **processor(picture, return_tensors="pt")
        )
    (expected,) = processor.post_process_object_detection(output, 0.9, [picture.size[::-1]])
    found = Detector(device="cpu").scene(Still(str(path))).detections
    assert len(expected["boxes"]) > 1
    for box, score in zip(expected["boxes"].tolist(), expected["scores"].tolist(), strict=True):
        assert (pytest.approx(box, abs=3), pytest.approx(score, abs=0.03)) in [(each.box, each.score) for each in found]
