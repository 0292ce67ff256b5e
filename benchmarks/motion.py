"""What known actions and movements add.

Usage: motion.py DATA chosen-on|confirmed-on [kinds] [movements] [falls] [trained]

Settings were chosen on `jhmdb_more` and every other clip of `everyday/falls`, and confirmed on the rest.
"""

import sys
from pathlib import Path

import av
import numpy as np
import pandas

import zsar
from kg.kinds import KINDS
from kg.label_files import read_labels
from video.sources import Source
from zsar.zero_shot.evaluation.controls import near_known_actions, shuffled
from zsar.zero_shot.scoring.effort import rank_videos
from zsar.zero_shot.scoring.observations import Panel
from zsar.zero_shot.scoring.ranker import Ranker
from zsar_base.words import plain_words

MOVEMENTS = ["sit", "stand", "walk", "run", "jump", "wave", "clap", "throw", "pick", "catch"]
FALL_LABELS = "falling, walking, sitting down, standing up"
SHUFFLES, RESAMPLES = 3, 2000


def answers(classifier, videos, graph=None, method="fused", effort="balanced"):
    """What `classify` would answer, had it this graph."""
    ranker = Ranker(classifier.labels, Panel(classifier.pipeline.scorers, graph or classifier.graph))

    def answer(video):
        (settled,) = rank_videos(
            ranker,
            method,
            effort,
            np.array([video.duration_seconds]),
            lambda _, segments: classifier.panel.observe(video, segments),
            lambda _, kind: classifier.watcher.watch(video, kind).pooled[None],
        )
        return classifier.labels[settled.ranking.scores.argmax()].text

    return np.array(list(classifier.pipeline.map(answer, map(Source, videos))))


def right_by_variant(folder, dump):
    """A row for each clip. A sample of UCF101 is ranked among all 101 names."""
    dataset, ucf101 = zsar.read_dataset(folder), read_labels(Path(__file__).with_name("ucf101.txt"))
    labels = list(map(plain_words, ucf101 if set(dataset.classes) <= set(ucf101) else dataset.classes))
    videos, truth = [e.video for e in dataset.examples], np.array([plain_words(e.label) for e in dataset.examples])
    default = zsar.Classifier(labels, conceptnet="none")
    graph = default.graph
    found = {
        "default": answers(default, videos),
        "name": answers(default, videos, method="name"),
        "no graph": answers(default, videos, graph.with_only([])),
        **{f"no {kind}s": answers(default, videos, graph.with_only(set(KINDS) - {kind})) for kind in KINDS},
        "objects alone": answers(default, videos, graph.with_only(["object"])),
        "with ConceptNet": answers(zsar.Classifier(labels, conceptnet=dump), videos),
    }
    rewired = [answers(default, videos, shuffled(graph, np.random.default_rng(seed))) for seed in range(SHUFFLES)]
    right = {name: each == truth for name, each in found.items()} | {"shuffled": np.mean(rewired == truth, axis=0)}
    is_near = np.isin(truth, list(near_known_actions(graph, labels)))
    return pandas.DataFrame(right, dtype=float).assign(data=folder.name, label=truth, is_near=is_near)


def best_labels(videos, labels, **options):
    return np.array(
        [result.predictions[0].label for result in zsar.classify(videos, labels, top=1, conceptnet="none", **options)]
    )


def backwards(video):
    with av.open(video) as source:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in source.decode(video=0)][::-1])


class Tables:
    def __init__(self, data, part):
        self.data, self.is_confirming = Path(data), {"chosen-on": False, "confirmed-on": True}[part]
        self.jhmdb = self.data / ("jhmdb" if self.is_confirming else "jhmdb_more")

    def kinds(self):
        folders = [self.data / "ucf101_clips", self.jhmdb] if self.is_confirming else [self.jhmdb]
        dump = self.data / "conceptnet/assertions-en-subset.csv.gz"
        clips = pandas.concat([right_by_variant(folder, dump) for folder in folders])
        right = 100 * clips.drop(columns=["data", "label", "is_near"])
        table = (
            right.groupby(clips.data.values).mean().T.assign(all=right.mean(), far=right[~clips.is_near.values].mean())
        )
        # Classes are resampled, since clips of one class err together.
        by_class = right.sub(right["default"], axis=0).groupby([clips.data.values, clips.label.values])
        sums, counts = by_class.sum().to_numpy(), by_class.size().to_numpy()
        draws = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
        low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1)[:, None], (2.5, 97.5), axis=0)
        print(f"{len(clips)} clips, {(~clips.is_near).sum()} of them far from any known action")
        print(table.assign(change=table["all"] - table["all"]["default"], low=low, high=high).round(1))

    def movements(self):
        examples = [each for each in zsar.read_dataset(self.jhmdb).examples if each.label in MOVEMENTS]
        videos, truth = np.array([each.video for each in examples]), np.array([each.label for each in examples])
        for method in ("name", "fused"):
            right = best_labels(videos.tolist(), MOVEMENTS, method=method) == truth
            print(f"{method}: ten movements {right.mean():.1%} of {len(right)}")
        is_pair = np.isin(truth, ["sit", "stand"])
        pair, truth = videos[is_pair].tolist(), truth[is_pair]
        for labels in (["sit", "stand"], ["sitting down", "standing up"]):
            forwards, reverse = best_labels(pair, labels), best_labels(list(map(backwards, pair)), labels)
            right = (forwards == labels[0]) == (truth == "sit")
            print(f"{labels}: {right.sum()} of {len(right)} right; backwards, {(forwards != reverse).sum()} swap")

    def falls(self):
        everyday = self.data / "everyday"
        spans = pandas.read_csv(everyday / "spans.tsv", sep="\t").query("label == 'falling'").set_index("file")
        examples = zsar.read_dataset(everyday / "falls").examples[self.is_confirming :: 2]
        classifier, found, alarms = zsar.Classifier(FALL_LABELS, conceptnet="none"), [], []
        for example in examples:
            timeline = zsar.timeline(example.video, classifier)
            is_on = [False, *(span.label == "falling" for span in timeline)]
            starts = np.array([span.start_seconds for span in timeline])[np.diff(is_on) & is_on[1:]]
            if example.label == "fall":
                true_start = spans.start_seconds[Path(example.video).relative_to(everyday).as_posix()]
                found.append((np.abs(starts - true_start) <= 1).any())
            else:
                alarms.append(any("falling" in (span.label, *span.also) for span in timeline))
        print(
            f"{sum(found)} of {len(found)} falls start within a second; a fall in {sum(alarms)} of {len(alarms)} others"
        )

    def trained(self):
        run = zsar.evaluate(self.jhmdb, conceptnet="none")
        print(run.to_pandas().round(1).to_string(index=False))
        for each in run.comparisons:
            print(f"{each.method} - {each.baseline}: {each.difference:+.1f} ({each.low:+.1f} to {each.high:+.1f})")


if __name__ == "__main__":
    tables = Tables(*sys.argv[1:3])
    for name in sys.argv[3:] or ("kinds", "movements", "falls", "trained"):
        getattr(tables, name)()
