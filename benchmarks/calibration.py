"""Fits the default scorer's calibration on the sample data, and checks `applies` on what the fit never saw.

Usage: calibration.py SAMPLES STILLS [fit] [alarms] [denials] [error] [captions]

things.csv is model-labelled: for some UCF101 classes, a thing that their stills show.
"""

import csv
import dataclasses
import re
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import zsar
from kg.labels import Label
from lettered import captioned, title_card

SHIPPED = Path(zsar.__file__).parent / "zero_shot/scoring/fitted"
LAST_FITTED_GROUP = 10
# None of these is true of any scene. The second list was not looked at until every setting was chosen.
ABSENT = {
    "chosen on": "falling, fighting, dancing, swimming, cycling, cooking, a dog running, fire, smoke, "
    "climbing a ladder, playing football, riding a horse, sleeping, a flood, playing guitar",
    "set aside": "lying on the floor, jumping, punching, skateboarding, eating, a cat, an explosion, snow, "
    "doing push-ups, a crowd protesting, crawling, smoking a cigarette, a car crash, rowing a boat, painting a wall",
}


def group_of(example):
    return int(re.search(r"_g(\d+)", example.video)[1])


def relabelled(dataset, pairs):
    return dataclasses.replace(dataset, examples=[dataclasses.replace(each, label=label) for each, label in pairs])


def applies(videos, labels):
    """[videos, labels]"""
    by_label = [{each.label: each.applies for each in result.predictions} for result in zsar.classify(videos, labels)]
    return np.array([[row[label] for label in labels] for row in by_label])


def videos_of(dataset):
    return [example.video for example in dataset.examples]


class Checks:
    def __init__(self, samples, stills):
        self.samples, self.stills = Path(samples), zsar.read_dataset(stills)
        self.is_fitted = np.array([group_of(example) <= LAST_FITTED_GROUP for example in self.stills.examples])
        self.clips = {name: zsar.read_dataset(self.samples / name) for name in ("ucf101_clips", "jhmdb")}
        self.random = np.random.default_rng(0)

    def material(self):
        stills = self.stills.where(self.is_fitted)
        with Path(__file__).with_name("things.csv").open() as file:
            shown = [(row["thing"], row["classes"].split()) for row in csv.DictReader(file)]
        things = [(each, thing) for thing, classes in shown for each in stills.examples if each.label in classes]
        falls = zsar.read_dataset(self.samples / "everyday/falls")
        rooms = [(each, "a room" if each.label == "no fall" else "falling") for each in falls.examples]
        rooms += [(each, "a room") for each in falls.examples if each.label == "fall"]
        others = [self.samples / "jhmdb_more", self.samples / "everyday/movements"]
        return [stills, relabelled(stills, things), relabelled(falls, rooms), *others]

    def fit(self):
        result = zsar.calibrate(self.material(), conceptnet="none")
        print(f"{result.videos} videos, {result.labels} labels, AUROC {result.auroc:.3f}")
        shutil.move(result.file, SHIPPED / Path(result.file).name)

    def alarms(self):
        blanks = [np.full((240, 320, 3), grey, np.uint8) for grey in (0, 128, 255)]
        scenes = sorted((self.samples / "everyday/scenes").iterdir())
        for name, text in ABSENT.items():
            alarms = applies([*scenes, *blanks], text.split(", ")) >= 0.5
            print(
                f"Absent labels, {name}: {alarms.sum()} of {alarms.size} pairs reach 0.5 ({alarms[:6].size} of scenes)"
            )
        results = zsar.classify(videos_of(self.stills), self.stills.classes, top=len(self.stills.classes))
        own = [
            next(each for each in result.predictions if each.label == example.label)
            for result, example in zip(results, self.stills.examples, strict=True)
        ]
        figures = {
            "reaches 0.5": [each.applies >= 0.5 for each in own],
            "has evidence": [bool(each.evidence) for each in own],
            "is first": [each is result.predictions[0] for each, result in zip(own, results, strict=True)],
        }
        for name, holds in figures.items():
            later = np.mean(holds, where=~self.is_fitted)
            print(f"The true label {name} for {np.mean(holds):.1%} of stills; {later:.1%} in the later groups")

    def denials(self):
        """The wrong X is another class of the clip's own set."""
        right = {}
        for name, dataset in self.clips.items():
            shifts = self.random.integers(1, len(dataset.classes), len(dataset.examples))
            for kind, asked in {
                "true": dataset.targets,
                "wrong": (dataset.targets + shifts) % len(dataset.classes),
            }.items():
                answers = right.setdefault((kind, name), [])
                for number in np.unique(asked):
                    label = Label(dataset.classes[number]).phrase
                    results = zsar.classify(videos_of(dataset.where(asked == number)), [label, f"not {label}"])
                    answers += [(result.predictions[0].label == label) == (kind == "true") for result in results]
        for kind in ("true", "wrong"):
            parts = ", ".join(f"{name} {np.mean(right[kind, name]):.1%}" for name in self.clips)
            together = np.concatenate([right[kind, name] for name in self.clips]).mean()
            print(f'"X, not X" with a {kind} X: {together:.1%} right ({parts})')

    def error(self):
        """Expected calibration error in 10 bins, over every pair of a clip and a class of its set."""
        for name, dataset in self.clips.items():
            probabilities = applies(videos_of(dataset), dataset.classes).ravel()
            is_true = np.equal.outer(dataset.targets, range(len(dataset.classes))).ravel()
            bins = np.minimum(10 * probabilities, 9).astype(int)
            error = np.abs(np.bincount(bins, probabilities - is_true)).sum() / len(bins)
            print(f"{name}: calibration error {error:.3f}; {is_true.mean():.1%} of pairs are true")

    def captions(self):
        """Stills of the later groups, with another class's name written on them; and cards with a class's name."""
        later, classes = self.stills.where(~self.is_fitted), self.stills.classes
        chosen = self.random.choice(len(later.examples), 150, replace=False)
        names = [Label(name).phrase for name in self.random.choice(classes, len(chosen))]
        pictures = [Image.open(later.examples[number].video).convert("RGB") for number in chosen]
        lettered = [captioned(picture, name, self.random) for picture, name in zip(pictures, names, strict=True)]
        clean, spoilt = (
            np.array(
                [classes.index(result.predictions[0].label) for result in zsar.classify(map(np.asarray, each), classes)]
            )
            for each in (pictures, lettered)
        )
        truth = later.targets[chosen]
        print(f"Captions: {np.mean(clean == spoilt):.1%} keep their answer")
        print(f"Accuracy {np.mean(clean == truth):.1%} without them, {np.mean(spoilt == truth):.1%} with them")
        cards = [np.asarray(title_card(name, self.random)) for name in names[:60]]
        print(f"Title cards: {(applies(cards, classes).max(axis=1) > 0).sum()} of {len(cards)} support any label")


if __name__ == "__main__":
    checks = Checks(*sys.argv[1:3])
    for check in sys.argv[3:] or ("alarms", "denials", "error", "captions"):
        getattr(checks, check)()
