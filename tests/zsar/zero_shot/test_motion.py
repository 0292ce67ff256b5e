"""Known actions and movements: their links, what they do to scores, and when they are looked for."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import media
import zsar
from conceptnet_server import write_dump
from kg.graph import Edge
from zsar.zero_shot.scoring.motion.links import MotionLinks
from zsar.zero_shot.scoring.motion.sightings import Sightings
from zsar.zero_shot.scoring.motion.vocabularies import motion_vocabulary
from zsar.zero_shot.scoring.observations import Observations

FALL_LABELS = "falling, walking, sitting down, standing up"
BICYCLE_LABELS = "riding a bike, riding a unicycle, riding a scooter, parking a bicycle"


def weights(graph, label, kind):
    links = [link for link in graph.links(label) if link.node.endswith(f" ({kind})")]
    return {link.node: sum(each.weight for each in links if each.node == link.node) for link in links}


def strongest(graph, label, kind):
    own = weights(graph, label, kind)
    return max(own, key=own.get).removesuffix(f" ({kind})")


@pytest.fixture
def requests_for_models(monkeypatch):
    """The names of the models that are asked for after the scorer."""
    from video.people import estimator
    from zsar.zero_shot.scoring.motion import watcher

    asked = []

    def unreachable(name, cache):
        asked.append(name)
        raise zsar.ZsarError(f"{name}: cannot be fetched")

    for module in (estimator, watcher):
        monkeypatch.setattr(module, "locate", unreachable)
    return asked


@pytest.fixture(scope="module")
def short_clip(footage, tmp_path_factory):
    frames = [np.asarray(picture) for _, picture in media.pictures_at(footage / "bikes.mp4", range(195, 225))]
    return media.write(tmp_path_factory.mktemp("short") / "bikes.mp4", frames)


def test_labels_are_linked_by_what_they_mean():
    graph = zsar.build_graph("sit, sitting, someone collapses, bowling, a sunset", conceptnet="none")
    assert [strongest(graph, label, "movement") for label in ("sit", "sitting", "someone collapses")] == [
        "sitting down",
        "sitting still",
        "falling",
    ]
    assert strongest(graph, "bowling", "action") == "bowling"
    assert sum(weights(graph, "sit", "movement").values()) == pytest.approx(1)
    assert not weights(graph, "a sunset", "movement")


def test_conceptnet_adds_links_but_cannot_overrule_a_labels_own_words(own_store, tmp_path):
    edges = [("/c/en/stand_up", "Synonym", "/c/en/stand", 2.0), ("/c/en/shoot_ball", "HasSubevent", "/c/en/jump", 2.0)]
    graph = zsar.build_graph("standing up, shoot ball", conceptnet=write_dump(tmp_path / "dump.csv", edges))
    assert weights(graph, "standing up", "movement")["standing up (movement)"] > 0.7
    assert any(link.source == "conceptnet" and link.node.endswith("(movement)") for link in graph.links("standing up"))


def test_links_to_motion_are_edited_like_any_other(cli, tmp_path):
    (edits := tmp_path / "edits.csv").write_text(
        "label,object,change,weight\nzorbing,Rolling Over (movement),add,0.9\nbowling,bowling (action),remove,\n"
    )
    build = "kg", "build", "--labels", "zorbing, bowling", "--conceptnet", "none", "--edits", edits
    cli(*build, "--out", tmp_path / "graph")
    graph = zsar.Graph.load(tmp_path / "graph")
    assert weights(graph, "zorbing", "movement")["rolling over (movement)"] == pytest.approx(0.9)
    assert "bowling (action)" not in weights(graph, "bowling", "action")
    assert "rolling over (movement)" in cli("kg", "show", tmp_path / "graph", "zorbing").out
    edits.write_text("label,object,change\nzorbing,roling over (movement),add\n")
    assert "similar names: rolling over (movement)" in cli(*build, "--out", tmp_path / "other", status=1).err


def test_evidence_chooses_the_kinds_of_node(cli, tmp_path):
    build = "kg", "build", "--labels", "walking", "--conceptnet", "none", "--out", tmp_path / "graph"
    cli(*build, "--evidence", "Objects, movements")
    assert set(zsar.Graph.load(tmp_path / "graph").evidence_kinds) == {"object", "movement"}
    assert "smell" in cli(*build, "--evidence", "smells", status=2).err
    assert zsar.preset("paper").evidence == ("object",)


@given(st.integers(0, 2**32 - 1))
def test_a_labels_ratio_follows_its_equation(seed):
    random, names = np.random.default_rng(seed), motion_vocabulary("movement").names
    links, scores = random.dirichlet(np.ones(6), 3)[:, :5], random.random(5) * (random.random(5) < 0.7)
    edges = [Edge(row, 3 + column, "SimilarTo", links[row, column], "similarity") for row, column in np.ndindex(3, 5)]
    graph = zsar.Graph(["a", "b", "c"], names[:5], np.zeros((8, 2), np.float32), edges, [[]] * 3)
    expected = [1 + sum(w * (len(names) * p - 1) for w, p in zip(row, scores, strict=True) if p) for row in links]
    (found,) = MotionLinks(graph, [0, 1, 2]).log_ratios("movement", scores[None])
    assert np.exp(found) == pytest.approx((np.array(expected) + 0.2) / 1.2, rel=1e-4)


def test_a_brief_movement_counts_and_keeps_its_time():
    scores = np.full((30, 2), 0.01)
    scores[12:15, 0], scores[:, 1] = 0.9, 0.1
    sightings = Sightings(np.arange(30) / 3, 1.0, scores)
    assert sightings.pooled[0] > 4 * sightings.pooled[1]
    assert sightings.span_around_peak(0) == pytest.approx([12 / 3 - 0.5, 14 / 3 + 0.5])


def test_condensed_frames_keep_their_mean_and_their_order():
    whole = Observations(np.zeros((2, 16, 1)), {"scorer": np.random.default_rng(0).normal(size=(2, 16, 5))})
    assert whole.condensed().mean_feature("scorer") == pytest.approx(whole.mean_feature("scorer"))
    assert whole.condensed().drift("scorer") == pytest.approx(whole.drift("scorer"))


def test_no_further_model_is_fetched_where_it_cannot_matter(requests_for_models, short_clip, dataset):
    def classify(video, labels, **options):
        return zsar.classify(video, labels, engine=zsar.Engine(), **options)

    for options in ({"effort": "fast"}, {"effort": "fastest"}, {"method": "name", "effort": "full"}):
        classify(short_clip, f"{FALL_LABELS}, {BICYCLE_LABELS}", **options)
    classify(short_clip, BICYCLE_LABELS, effort="full", preset=zsar.preset(evidence=["object"]))
    classify(short_clip, "parking a bicycle, swimming")
    classify(dataset / "TalkingInCar", FALL_LABELS, effort="full")
    assert not requests_for_models
    with pytest.raises(zsar.ZsarError, match=r"cannot be fetched.*--evidence objects"):
        classify(short_clip, FALL_LABELS, effort="full")


def test_a_still_is_ranked_as_if_there_were_only_objects(dataset):
    def ranked(**options):
        results = zsar.classify(dataset / "TalkingInCar", FALL_LABELS, **options)
        return np.array([[(each.score, each.applies) for each in result.predictions] for result in results])

    of_objects = pytest.approx(ranked(preset=zsar.preset(evidence=["object"])), rel=1e-4)
    assert ranked() == of_objects and ranked(effort="full") == of_objects


@pytest.mark.slow
def test_a_known_action_is_evidence_with_its_time(cli, footage):
    options = footage / "bikes.mp4", "--labels", "cycling, swimming", "--effort", "full"
    (result,) = cli("classify", *options, "--evidence", "objects, actions", "--format", "json").json
    item = result["predictions"][0]["evidence"][0]
    assert (item["object"], item["kind"], item["start_seconds"]) == ("riding a bike", "action", 0)
    assert item["end_seconds"] == pytest.approx(10, abs=0.1)
    assert "(action, 0.0-10.0 s;" in cli("classify", *options, "--evidence", "objects, actions").out


@pytest.mark.slow
def test_x_clip_is_a_scorer(footage):
    chosen = zsar.preset(scorer="microsoft/xclip-base-patch32", evidence=["object"], objects_per_action=2)
    (result,) = zsar.classify(
        footage / "carphone_pristine.mp4", "swimming, driving a car", preset=chosen, effort="fastest"
    )
    assert result.predictions[0].label == "driving a car"


@pytest.mark.slow
def test_a_fall_is_found_when_it_happens_and_walking_is_not_one(shared):
    fall, other = (shared(f"everyday/falls/{name}.mp4") for name in ("fall/urfd-fall-01", "no fall/urfd-adl-05"))
    (start, *_) = (span.start_seconds for span in zsar.timeline(fall, FALL_LABELS) if span.label == "falling")
    assert start == pytest.approx(2.7, abs=0.6)
    assert not [span for span in zsar.timeline(other, FALL_LABELS) if "falling" in (span.label, *span.also)]

    (among,), (alone,) = zsar.classify(fall, FALL_LABELS), zsar.classify(fall, "falling")
    best, item = among.predictions[0], among.predictions[0].evidence[0]
    assert (best.label, item.object, item.kind) == ("falling", "falling", "movement")
    assert 1.7 < item.start_seconds < 3.2 < item.end_seconds
    assert best.applies == alone.match > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("labels", [["sit", "stand"], ["sitting down", "standing up"]])
def test_sitting_down_played_backwards_is_standing_up(shared, labels):
    clip = shared("jhmdb_more/sit/TrumanShow_sit_f_nm_np1_le_med_37.mp4")
    frames = np.stack([pixels for _, pixels in zsar.frames(clip)])
    assert [result.predictions[0].label for result in zsar.classify([frames, frames[::-1]], labels)] == labels


@pytest.mark.slow
def test_evaluate_scores_motion_as_classify_does_and_can_leave_it_out(shared, tmp_path):
    for name in ("sit", "stand", "golf"):
        (tmp_path / name).mkdir()
        for clip in sorted(shared(f"jhmdb_more/{name}").iterdir())[:1]:
            (tmp_path / name / clip.name).symlink_to(clip)
    run = zsar.evaluate(tmp_path, protocol="all-class", controls=True, effort="balanced")
    controls = {f"fused-{what}" for what in ("no-graph", "shuffled", "no-objects", "no-actions", "no-movements")}
    assert controls <= run.results.keys()
    assert "golf" in run.near_known_actions and "sit" not in run.near_known_actions
    results = zsar.classify(tmp_path, "golf, sit, stand")
    right = {
        name: 100.0 * (each.predictions[0].label == name)
        for name, each in zip(("golf", "sit", "stand"), results, strict=True)
    }
    assert run.results["fused"].by_class == right
    assert run.results["fused"].far_from_known == (right["sit"] + right["stand"]) / 2


def test_a_model_keeps_what_it_learnt_of_each_kind(dataset, tmp_path):
    model = zsar.train(dataset).model
    model = dataclasses.replace(model, trust=model.trust._replace(movement=0.5))
    model.save(tmp_path / "model")
    loaded = zsar.Model.load(tmp_path / "model")
    assert loaded.trust.movement == 0.5
    still, labels = next((dataset / "TalkingInCar").iterdir()), "talking, rowing"
    with_means = zsar.classify(still, labels, model=loaded, method="tsgcn")
    assert with_means == zsar.classify(still, labels, model=model, method="tsgcn")
    assert with_means != zsar.classify(
        still, labels, model=dataclasses.replace(model, class_means=None), method="tsgcn"
    )
