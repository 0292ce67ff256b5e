"""A scorer of a new kind, written with public names only."""

import numpy as np
import pytest

import media
import zsar


class Drift(zsar.Scorer):
    """Sees motion, as no built-in scorer does: which way a bright spot goes."""

    name, digest = "drift", "1"
    framing = zsar.Framing(16, 16)
    sampling = zsar.Sampling(frames=2, seconds=0.4)
    classes = ("moving left", "moving right", "moving up", "moving down")

    def encode(self, views):
        brightness, places = views.mean(axis=-1) + 1e-6, np.arange(16)
        x, y = (brightness.sum(axis=axis) @ places / brightness.sum(axis=(2, 3)) for axis in (2, 3))
        across, down = x[:, 1] - x[:, 0], y[:, 1] - y[:, 0]
        return np.maximum(np.stack([-across, across, -down, down], axis=1), 0)


STEPS = {"going left": (0, -1), "going right": (0, 1), "going up": (-1, 0), "going down": (1, 0)}


def drifting(label, start=0):
    frames = np.zeros((24, 64, 64, 3), np.uint8)
    for time, frame in enumerate(frames):
        top, left = 28 + start + np.multiply(STEPS[label], time)
        frame[top : top + 6, left : left + 6] = 255
    return frames


@pytest.fixture(scope="module")
def drifts(tmp_path_factory):
    root = tmp_path_factory.mktemp("drifts")
    for label in STEPS:
        (root / label).mkdir()
        for start in range(2):
            media.write(root / label / f"{start}.mp4", list(drifting(label, start)))
    return root


def test_it_classifies_with_evidence():
    results = zsar.classify([drifting(label) for label in STEPS], list(STEPS), engine=zsar.Engine([Drift()]))
    best = [result.predictions[0] for result in results]
    assert [(each.label, each.evidence[0].object) for each in best] == list(zip(STEPS, Drift.classes, strict=True))


def test_it_is_evaluated_and_trained_on_and_a_model_remembers_it(drifts):
    engine = zsar.Engine([Drift()])
    run = zsar.evaluate(drifts, max_splits=2, engine=engine)
    assert (run.results["objects"].mean, run.results["tsgcn"].mean, run.scorer["name"]) == (100, 100, "drift")
    model = zsar.train(drifts, engine=engine).model
    assert (
        zsar.classify(drifting("going up"), list(STEPS), model=model, engine=engine)[0].predictions[0].label
        == "going up"
    )
    with pytest.raises(zsar.ZsarError, match="trained with the scorer drift, not google"):
        zsar.Classifier("going up", model=model, preset="modern")


def test_it_is_fused_with_the_default_scorer_by_its_weight(drifts, footage):
    scorer, labels = Drift(), [*STEPS, "talking in a car"]
    engine = zsar.Engine([zsar.preset().scorer, scorer])
    fused = zsar.evaluate(drifts, protocol="all-class", effort="fastest", engine=engine).results
    assert fused["fused"].mean > fused["name"].mean + 25
    scorer.weight = 0.2
    (result,) = zsar.classify(footage / "carphone_pristine.mp4", labels, engine=engine)
    assert result.predictions[0].label == "talking in a car"
    assert sum(each.score * each.graph_share for each in result.predictions) == pytest.approx((0.1 + 0.2) / 1.2)


def test_features_of_the_wrong_shape_are_named():
    class Careless(Drift):
        digest = "2"

        def encode(self, views):
            return super().encode(views)[0]

    with pytest.raises(zsar.UsageError, match="drift: encode must give"):
        zsar.classify(drifting("going up"), list(STEPS), engine=zsar.Engine([Careless()]))
