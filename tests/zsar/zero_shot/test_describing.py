import numpy as np

import media
import zsar
from conceptnet_server import write_dump


def test_actions_need_someone_to_do_them(cli, dataset, footage, tmp_path):
    blank, bad = media.write(tmp_path / "blank.mp4", [media.flat(0)] * 30), tmp_path / "bad.mp4"
    bad.touch()
    videos = footage / "bikes.mp4", dataset / "Watching a cartoon rabbit/60.jpg", blank, bad
    street, cartoon, nothing, failed = cli("describe", *videos, "--top", 3, "--format", "json", status=1).json
    assert street["actions"][0]["label"] == "riding a bike" and "bicycle" in [
        each["label"] for each in street["objects"]
    ]
    assert (
        len(street["actions"]) <= 3
        and (scores := [each["score"] for each in street["actions"]]) == sorted(scores)[::-1]
    )
    assert cartoon["objects"] and not cartoon["actions"]
    assert nothing == {"video": str(blank), "actions": [], "objects": []} and "is empty" in failed["error"]


def test_conceptnet_adds_what_is_done_with_the_things_seen(own_store, dataset, tmp_path):
    still = dataset / "TalkingInCar/30.jpg"
    (before,) = zsar.describe(still, top=10)
    thing = f"/c/en/{before.objects[0].label.replace(' ', '_')}"
    edges = [(thing, "CapableOf", "/c/en/talk_in_car", 2.0), (thing, "UsedFor", "/c/en/transportation", 3.0)]
    zsar.import_dump(write_dump(tmp_path / "dump.csv", edges))
    (after,) = zsar.describe(still, top=10)
    assert np.setdiff1d(*([each.label for each in own.actions] for own in (after, before))).tolist() == [
        "talking in car"
    ]
