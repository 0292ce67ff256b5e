"""What is said of ordinary footage: `applies`, evidence, blank frames, lettering and denials."""

import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

import media
import zsar
from kg.graph import Edge, Graph
from lettered import captioned, title_card
from zsar.zero_shot.scoring.shipped import shipped

LABELS = "talking in a car, swimming, archery"
RESNET = zsar.preset(scorer="timm/resnet18.a1_in1k")


@pytest.fixture(scope="module")
def talking(footage):
    pictures = media.pictures_at(footage / "carphone_pristine.mp4", [20])
    return np.stack([picture.resize((320, 240)) for _, picture in pictures] * 16)


def applies(video, labels, **options):
    return {each.label: each.applies for each in zsar.classify(video, labels, **options)[0].predictions}


def test_other_labels_do_not_change_applies(footage):
    alone = applies(footage / "bikes.mp4", "cycling")
    among = applies(footage / "bikes.mp4", "riding a bike, cycling, swimming, not swimming, a street")
    assert among["cycling"] == alone["cycling"] > 100 * among["swimming"]
    assert among["not swimming"] == pytest.approx(1 - among["swimming"])


def test_match_and_search_and_a_timeline_give_the_same_number(talking, tmp_path):
    Image.fromarray(talking[0]).save(still := tmp_path / "still.png")
    (result,), (hit,) = zsar.classify(still, LABELS), zsar.search(tmp_path, "talking in a car")
    (span,) = zsar.timeline(still, LABELS)
    assert [result.match, hit.score, span.score] == pytest.approx([result.predictions[0].applies] * 3, abs=1e-4)


def blank_frames():
    noise = np.random.default_rng(0).normal(12, 3, (240, 320, 3))
    gradient = np.linspace(30, 200, 320)[None, :, None] * np.ones((240, 1, 3))
    cards = [title_card("swimming", np.random.default_rng(seed)) for seed in range(3)]
    return [
        np.uint8(each) for each in (*(media.flat(grey, 320, 240) for grey in (0, 255)), noise.clip(0), gradient, *cards)
    ]


def test_blank_frames_and_title_cards_support_nothing():
    for result in zsar.classify(blank_frames(), LABELS):
        assert result.match == 0
        assert [(each.score, each.evidence) for each in result.predictions] == [(pytest.approx(1 / 3), [])] * 3


@pytest.mark.parametrize("effort", ["fastest", "fast", "balanced"])
def test_a_title_card_decides_nothing_wherever_it_falls(talking, effort):
    classifier = zsar.Classifier(LABELS, effort=effort)
    for start in (4, 6, 10):
        frames = talking.copy()
        frames[start : start + 3] = title_card("archery", np.random.default_rng(1))
        best = classifier.classify(frames)[0].predictions[0]
        assert best.label == "talking in a car" and best.score > 0.95


def test_a_caption_is_not_believed(talking):
    lettered = [captioned(Image.fromarray(talking[0]), "archery", np.random.default_rng(seed)) for seed in range(3)]
    assert max(applies(np.asarray(picture), LABELS)["archery"] for picture in lettered) < 0.1


def test_a_denial_is_the_complement(talking, footage, tmp_path):
    answers = [zsar.classify(talking, [label, f"not {label}"])[0] for label in ("talking in a car", "swimming")]
    assert [each.predictions[0].label for each in answers] == ["talking in a car", "not swimming"]
    assert answers[1].predictions[0].evidence == []
    Image.fromarray(talking[0]).save(tmp_path / "man.png")
    Image.fromarray(media.flat(0)).save(tmp_path / "black.png")
    media.pictures_at(footage / "bigbuckbunny.mp4", [60])[0][1].save(tmp_path / "rabbit.png")
    hits = zsar.search(tmp_path, "no cartoon rabbit")
    assert [hit.video for hit in hits] == [str(tmp_path / "man.png"), str(tmp_path / "rabbit.png")]


def test_a_label_with_no_support_shows_no_evidence(footage):
    predictions = zsar.classify(footage / "bikes.mp4", "cycling, swimming, fencing, cooking")[0].predictions
    assert [each.label for each in predictions if each.evidence] == ["cycling"]


def test_the_vocabulary_accuses_nobody():
    slights = {"rape", "wrongdoer", "eavesdropper", "death seat", "prostitute", "thief", "idiot", "brothel", "corpse"}
    names = set(shipped().vocabulary.names)
    assert not names & slights and {"dog", "swimming pool", "cyclist", "gym"} <= names


def test_an_older_graph_opens_and_shows_no_withheld_name(cli, tmp_path):
    edges = [Edge(0, node, "SimilarText", 0.5, "similarity") for node in (1, 2)]
    Graph(["incident"], ["rape", "ladder"], np.eye(3, dtype=np.float32), edges, [[]]).save(graph := tmp_path / "graph")
    assert len(zsar.Graph.load(graph).edges) == 2
    for name in ("out.csv", "out.graphml"):
        cli("kg", "export", graph, "--out", tmp_path / name)
    cli("kg", "draw", graph, "incident", "--out", tmp_path / "out.svg")
    for text in [cli("kg", "show", graph, "incident").out, *(file.read_text() for file in tmp_path.glob("out.*"))]:
        assert "ladder" in text and "rape" not in text


def test_fencing_is_not_linked_to_fences():
    linked = zsar.build_graph(["Fencing"], conceptnet="none").object_links("Fencing")
    assert linked and [name for name in linked if "fence" in name.split()] == []


def test_a_timeline_keeps_short_and_overlapping_events(cli, talking, footage, tmp_path):
    rabbit = np.asarray(media.pictures_at(footage / "bigbuckbunny.mp4", [60])[0][1].resize((320, 240)))
    frames = np.stack([talking[0]] * 4 + [rabbit] + [talking[0]] * 4)
    spans = zsar.timeline(frames, "talking in a car, a cartoon rabbit, an animated film", frame_rate=1)
    assert [(span.start_seconds, span.end_seconds) for span in spans] == [(0, 4), (4, 5), (5, 9)]
    assert {spans[1].label, *spans[1].also} == {"a cartoon rabbit", "an animated film"}
    Image.fromarray(rabbit).save(still := tmp_path / "rabbit.png")
    assert "(none)" in cli("timeline", still, "--labels", "swimming").out


def test_a_scorer_shows_no_probability_until_it_is_calibrated(cli, own_home, dataset):
    command = ["classify", dataset / "TalkingInCar/0.jpg", "--labels", "talking in a car, skiing"]
    command += ["--scorer", RESNET.scorer]
    outcome = cli(*command)
    assert "has no calibration" in outcome.err and "match" not in outcome.out and "applies" not in outcome.out
    assert cli(*command, "--format", "json").json[0]["match"] is None

    fitted = cli("calibrate", dataset, "--scorer", RESNET.scorer, "--format", "json").json
    assert (fitted["videos"], fitted["labels"]) == (16, 4) and fitted["auroc"] > 0.7
    cli("cache", "clear", "features")
    outcome = cli(*command, "--format", "json")
    true, false = outcome.json[0]["predictions"]
    assert "calibration" not in outcome.err and 1 > true["applies"] > false["applies"] > 0

    (file,) = (own_home / "calibrations").iterdir()
    file.write_text(json.dumps({"version": 1, "offset": 0, "weights": {"colour": 1}}))
    assert "damaged calibration" in cli(*command, status=1).err


def test_a_model_supplies_the_labels_and_knows_classes_whose_names_mean_nothing(cli, dataset, tmp_path):
    listed = zsar.read_dataset(dataset)
    codes = {name: f"type {letter}" for name, letter in zip(listed.classes, "qwzx", strict=True)}
    examples = [
        dataclasses.replace(each, label=codes[each.label])
        for each in listed.examples
        if not each.video.endswith("/0.jpg")
    ]
    zsar.train(dataclasses.replace(listed, examples=examples), tmp_path / "model")
    (result,) = cli("classify", dataset / "TalkingInCar/0.jpg", "--model", tmp_path / "model", "--format", "json").json
    best, *others = result["predictions"]
    assert best["label"] == codes["TalkingInCar"] and len(others) == 3
    assert best["applies"] > 0.5 > max(each["applies"] for each in others)


def test_a_name_of_several_words_keeps_the_thing_that_it_names():
    linked = zsar.build_graph(["brush hair"], conceptnet="none").object_links("brush hair")
    assert any("brush" in name for name in list(linked)[:3])


def test_fast_takes_a_second_frame_only_for_a_toss_up_or_a_long_video(talking):
    def frames_seen(labels, **options):
        return zsar.classify(talking, labels, effort="fast", **options)[0].segments_scored

    assert frames_seen(LABELS) == frames_seen(LABELS, frame_rate=1) == 1
    assert frames_seen("talking in a car, talking in the car") == frames_seen(LABELS, frame_rate=0.5) == 2
