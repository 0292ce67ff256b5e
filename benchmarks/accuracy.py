"""The accuracy tables for UCF101, from one still a video.

Usage: accuracy.py STILLS XU_SPLITS CONCEPTNET_DUMP [protocols] [controls] [untrained] [evidence]
"""

import re
import sys

import numpy as np
from sklearn.metrics import roc_auc_score

import zsar
from kg.labels import Label
from zsar.zero_shot.data.splits import read_splits
from zsar.zero_shot.data.study import Study, panel_for
from zsar.zero_shot.scoring.adaptation import adapted
from zsar.zero_shot.scoring.ranker import Ranker
from zsar.zero_shot.tsgcn.fitting import train_model

DRAWS = 50


class Tables:
    def __init__(self, stills, splits, dump):
        self.dataset, self.random = zsar.read_dataset(stills), np.random.default_rng(0)
        self.splits = read_splits(splits, self.dataset.classes)
        self.distinct = list({frozenset(split.unseen): split for split in self.splits}.values())[:10]
        self.study = Study(self.dataset, None, None, "modern", dump)
        observed = self.study.observe(self.dataset)
        self.seen, self.truth = observed.observations, self.dataset.targets
        self.panel = panel_for(self.study.pipeline, self.study.graph, has_videos=True)
        groups = np.array([int(re.search(r"_g(\d+)", example.video)[1]) for example in self.dataset.examples])
        self.parts = {"all groups": groups > 0, "groups 1-10": groups <= 10, "groups 11-15": groups > 10}

    def evaluate(self, title, splits, **options):
        run = zsar.evaluate(self.dataset, graph=self.study.graph, splits=splits, **options)
        print(f"\n{title}, {len(splits)} splits\n{run.to_pandas().round(1).to_string(index=False)}")
        for each in run.comparisons:
            print(
                f"{each.method} - {each.baseline}: {each.difference:+.1f} ({each.low:+.1f} to {each.high:+.1f})",
                flush=True,
            )

    def protocols(self):
        self.evaluate("50/50 (fused-inductive) and transductive (fused)", self.splits, protocol="transductive")
        self.evaluate("Generalized", self.distinct, protocol="generalized")
        self.evaluate("Five examples a class", self.distinct, protocol="few-shot")

    def controls(self):
        self.evaluate("Controls", self.distinct, controls=True)

    def ranker(self, classes, model=None):
        labels, graph = [Label(self.dataset.classes[number]) for number in classes], self.study.graph
        return Ranker(labels, self.panel, model and model.on(graph))

    def numbers(self, names):
        return np.sort([self.dataset.classes.index(name) for name in names])

    def accuracy(self, classes, videos, method="fused", adapt=False):
        probabilities = self.ranker(classes).rank(method, seen := self.seen[videos])[0]
        probabilities = adapted(probabilities, seen.vectors) if adapt else probabilities
        return 100 * (classes[probabilities.argmax(axis=1)] == self.truth[videos]).mean()

    def untrained(self):
        everything, halves = np.arange(len(self.dataset.classes)), [self.numbers(split.unseen) for split in self.splits]
        for name, part in self.parts.items():
            print(f"\nWith no trained model, {name}")
            for method in ("name", "objects", "fused"):
                half = np.mean([self.accuracy(unseen, part & np.isin(self.truth, unseen), method) for unseen in halves])
                print(f"{method}: 101-way {self.accuracy(everything, part, method):.1f}, 50/50 {half:.1f}")
            draws = [self.random.choice(everything, 10, replace=False) for _ in range(DRAWS)]
            matches = [self.ranker(ten).judge.applies(self.seen[part]).max(axis=1) for ten in draws]
            areas = list(map(roc_auc_score, [np.isin(self.truth[part], ten) for ten in draws], matches))
            print(f"match AUROC with 10 labels: {np.mean(areas):.3f}")
            print("calibration error:", {count: round(self.calibration(count, part), 3) for count in (5, 21, 101)})
            gains = [
                self.adaptation_gains(unseen, np.flatnonzero(part & np.isin(self.truth, unseen))) for unseen in halves
            ]
            print(
                "--adapt gains:", {case: round(float(np.mean([gain[case] for gain in gains])), 1) for case in gains[0]}
            )

    def calibration(self, count, part):
        """Expected calibration error of the best label's score, in 15 bins."""
        excess, confidence = [], []
        for _ in range(DRAWS):
            classes = self.random.choice(len(self.dataset.classes), count, replace=False)
            scores = self.ranker(classes).rank("fused", self.seen[videos := part & np.isin(self.truth, classes)])[0]
            confidence.append(scores.max(axis=1))
            excess.append(scores.max(axis=1) - (classes[scores.argmax(axis=1)] == self.truth[videos]))
        bins = (15 * np.concatenate(confidence)).astype(int)
        return float(np.abs(np.bincount(bins, np.concatenate(excess))).sum() / len(bins))

    def adaptation_gains(self, classes, videos):
        def thinned(least):
            shares = self.random.permutation(np.geomspace(1, least, len(classes)))
            return videos[self.random.random(len(videos)) < shares[np.searchsorted(classes, self.truth[videos])]]

        cases = {
            "even": videos,
            "uneven 3:1": thinned(1 / 3),
            "uneven 30:1": thinned(1 / 30),
            "half the labels unused": videos[np.isin(self.truth[videos], self.random.permutation(classes)[::2])],
            "five videos": self.random.choice(videos, 5, replace=False),
        }
        return {
            case: self.accuracy(classes, some, adapt=True) - self.accuracy(classes, some)
            for case, some in cases.items()
        }

    def evidence(self):
        """The fall in the best label's score on blanking its top three evidence, or three random linked objects."""
        graph, split = self.study.graph, self.splits[0]
        trains, unseen = np.isin(self.truth, self.numbers(split.seen)), self.numbers(split.unseen)
        nodes = np.array([graph.index(name) for name in self.dataset.classes])
        ranker = self.ranker(
            unseen, train_model(graph, self.seen[trains], nodes[self.truth[trains]], self.study.pipeline.preset)
        )
        print("\nFall in the best label's score, on 300 stills")
        for method in ("objects", "tsgcn"):
            falls = []
            for video in self.random.choice(np.flatnonzero(~trains), 300, replace=False):
                seen = self.seen[np.repeat(video, 3)]
                best = int(ranker.rank(method, seen)[0][0].argmax())
                (terms,) = ranker.contributions(method, seen.scores[0], [best])
                seen.scores[1, :, np.argsort(-terms)[:3]] = seen.scores[
                    2, :, self.random.permutation(np.flatnonzero(terms))[:3]
                ] = 0
                scores = ranker.rank(method, seen)[0][:, best]
                falls.append(scores[0] - scores[1:])
            print("{}: top evidence {:.3f}, random objects {:.3f}".format(method, *np.mean(falls, axis=0)))


if __name__ == "__main__":
    tables = Tables(*sys.argv[1:4])
    for table in sys.argv[4:] or ("untrained", "evidence", "protocols", "controls"):
        getattr(tables, table)()
