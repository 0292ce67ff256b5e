import dataclasses
import json

import pytest

from zsar.hoi import Interaction, hico_map, read_annotations, vcoco_role_ap
from zsar.hoi.annotations import AnnotatedImage, Annotations

ANN, BOB, CAT, HORSE, PONY = ((x, 0, x + 9, 9) for x in (0, 100, 200, 300, 400))


def moved(box, pixels):
    """Ten pixels wide: moved by 3 it overlaps 7/13, and by 4 only 6/14."""
    return (box[0] + pixels, box[1], box[2] + pixels, box[3])


def ranked(*interactions):
    return {"a.jpg": [dataclasses.replace(each, score=1 - rank / 10) for rank, each in enumerate(interactions)]}


def ride(person, animal, verb="ride"):
    return Interaction(person, verb, animal and "horse", animal)


@pytest.mark.parametrize(
    ("guesses", "expected"),
    [
        ([ride(ANN, HORSE), ride(moved(BOB, 3), PONY)], 1),
        ([ride(ANN, HORSE)], 6 / 11),
        ([ride(ANN, HORSE), ride(ANN, HORSE), ride(BOB, PONY)], (6 + 5 * 2 / 3) / 11),
        ([ride(ANN, moved(HORSE, 4)), ride(BOB, PONY)], 6 * 0.5 / 11),
        ([ride(ANN, PONY), ride(ANN, HORSE, "feed")], 0),
    ],
    ids=["right", "missing", "duplicate", "misplaced", "wrong"],
)
def test_hico_average_precision(guesses, expected):
    image = AnnotatedImage("a.jpg", [ride(ANN, HORSE), ride(BOB, PONY), ride(BOB, PONY, "wash")], [ANN, BOB])
    scores = hico_map(Annotations("hico", [image], [], rare=frozenset([("wash", "horse")])), ranked(*guesses))
    assert (scores.non_rare, scores.rare, scores.full, scores.classes) == pytest.approx(
        (100 * expected, 0, 50 * expected, 2)
    )


def role(person, thing):
    return ride(person, thing, "ride instr")


@pytest.mark.parametrize(
    ("guesses", "expected"),
    [
        ([role(ANN, HORSE), role(BOB, None)], (100, 100)),
        ([role(ANN, HORSE), role(BOB, PONY)], (50, 100)),
        ([role(ANN, None), role(BOB, None)], (25, 25)),
        ([role(ANN, HORSE), role(ANN, HORSE), role(BOB, None)], (250 / 3, 250 / 3)),
        ([role(moved(ANN, 4), HORSE), role(BOB, None)], (25, 25)),
        ([role(CAT, HORSE), role(ANN, HORSE)], (50, 50)),
    ],
    ids=["right", "box for an empty role", "no box for a role", "duplicate", "misplaced", "unannotated and missing"],
)
def test_vcoco_role_average_precision(guesses, expected):
    image = AnnotatedImage("a.jpg", [role(ANN, HORSE), role(BOB, None), Interaction(ANN, "smile")], [ANN, BOB], [CAT])
    scores = vcoco_role_ap(Annotations("vcoco", [image], []), ranked(*guesses))
    assert (scores.scenario_1, scores.scenario_2, scores.classes) == pytest.approx((*expected, 1))


def test_vcocos_original_format_is_role_major(tmp_path):
    things = [(1, 1, 0), (2, 1, 20), (3, 2, 40), (4, 3, 60), (5, 1, 80)]
    coco = {
        "images": [{"id": 7, "file_name": "7.jpg"}],
        "categories": [{"id": n, "name": name} for n, name in enumerate(["person", "knife", "cake"], 1)],
        "annotations": [{"id": n, "image_id": 7, "category_id": kind, "bbox": [x, 0, 10, 10]} for n, kind, x in things],
    }
    cut = {
        "action_name": "cut",
        "role_name": ["agent", "instr", "obj"],
        "image_id": [7, 7],
        "ann_id": [1, 2],
        "label": [1, 1],
    }
    (tmp_path / "instances_vcoco_all_2014.json").write_text(json.dumps(coco))
    (tmp_path / "vcoco.json").write_text(json.dumps([cut | {"role_object_id": [1, 2, 3, 0, 4, 4]}]))
    (image,) = read_annotations(tmp_path / "vcoco.json").images
    found = {(each.person_box[0], each.verb, each.object) for each in image.interactions}
    assert found == {
        (0, "cut instr", "knife"),
        (20, "cut instr", None),
        (0, "cut obj", "cake"),
        (20, "cut obj", "cake"),
    }
    assert image.unannotated == [(80, 0, 89, 9)]


def perfect(truth):
    return {image.file: image.interactions for image in truth.images}


def test_the_sample_truth_scores_100(shared):
    hico = read_annotations(shared("hoi/hico-det-sample.tar.xz") / "hico-det-sample/instances_test2015.json")
    scores = hico_map(hico, perfect(hico))
    assert (scores.full, scores.rare, scores.non_rare, scores.classes) == pytest.approx((100, 100, 100, 297))
    folder = shared("hoi/v-coco-sample.tar.xz") / "v-coco-sample"
    pairs = read_annotations(folder / "pairs/instances_vcoco_test.json")
    assert vcoco_role_ap(pairs, perfect(pairs)).scenario_1 == pytest.approx(100)

    original = read_annotations(sorted((folder / "vcoco").iterdir()))
    scores = vcoco_role_ap(original, perfect(original))
    assert (scores.scenario_1, scores.scenario_2, scores.images) == pytest.approx((100, 100, 12))
    filled = {
        file: [dataclasses.replace(e, object_box=e.object_box or ANN) for e in each]
        for file, each in perfect(original).items()
    }
    scores = vcoco_role_ap(original, filled)
    assert scores.scenario_1 < 90 and scores.scenario_2 == pytest.approx(100)
