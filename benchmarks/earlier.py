"""Whole commands beside the same ones of version 0.2.0, taking turns, since a machine's speed drifts.

Usage: earlier.py SAMPLES [CASE...]

It takes that version from git, and its PyAV 18 from pip. Both versions' models are already downloaded.
"""

import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kg.label_files import read_labels
from timing import ZSAR, forget_videos, machine, timed
from zsar.skeleton import Recipe, load_layout

HERE = Path(__file__).parent
COMMIT = "3eb2a13"
LABELS = "cycling, swimming, cooking"
N_UCLA_CLIPS, OLD_N_UCLA_EPOCHS = 1020, 156


@dataclass(frozen=True)
class Version:
    command: tuple[str, ...]
    home: Path

    def __call__(self, *arguments):
        return timed(*self.command, *arguments, home=self.home, folder=self.home)


def versions(scratch):
    subprocess.run(["git", "archive", "--output", scratch / "old.tar", COMMIT, "src"], cwd=HERE.parent, check=True)
    source = unpacked(scratch / "old.tar", scratch) / "src"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", source, "av==18.*"]
    subprocess.run(pip, check=True)
    old = ("env", f"PYTHONPATH={source}", sys.executable, "-c", "from pipelines.main import main; main()")
    for name in ("old", "new"):
        (scratch / name).mkdir()
    return Version(old, scratch / "old"), Version((ZSAR,), scratch / "new")


def unpacked(archive, scratch):
    with tarfile.open(archive) as files:
        files.extractall(scratch, filter="data")
    return scratch


def in_turns(both, rounds, seconds_of):
    """Each version's seconds in each round."""
    return list(zip(*([seconds_of(version, each) for version in both] for each in rounds), strict=True))


def report(name, old, new):
    print(f"{name}: {old:.1f} s then, {new:.1f} s now; {new / old:.2f} of the time", flush=True)


def first_use(both, data, scratch):
    """On a still, which needs the same networks in both."""

    def from_nothing(version, _):
        shutil.rmtree(version.home)
        version.home.mkdir()
        return version("classify", photographs(data, scratch)[0], "--labels", LABELS).seconds

    report("first use", *map(sum, in_turns(both, [0], from_nothing)))


def labels(both, data, scratch):
    """A quarter are one word, as in Kinetics. Each part also pays for starting."""
    verbs = [name for name in read_labels(HERE / "hmdb51.txt") if name.isalpha()][:25]
    things = ["box", "rope", "apple", "chair", "boat", "shirt", "ladder", "kettle", "puppy", "tyre"]
    names = [f"{verb} {place}{thing}" for verb in verbs for place in ("", "a ", "on a ") for thing in things]
    prefixes = ["re", "un", "out", "over", "mis", "pre", "co", "up", "sub", "anti"]
    names += [f"{prefix}{verb}" for verb in verbs for prefix in prefixes]
    still = photographs(data, scratch)[0]
    for version in both:
        version("classify", still, "--labels", LABELS)
    parts = [", ".join(names[start::4]) for start in range(4)]
    runs = in_turns(both, parts, lambda version, part: version("classify", still, "--labels", part).seconds)
    report(f"{len(names):,} new labels, in {len(parts)} parts", *map(sum, runs))


def n_ucla(data, scratch):
    folder = unpacked(data / "skeleton/nw-ucla.tar.xz", scratch) / "all_sqe"
    return Path(shutil.copy(data / "skeleton/split.tsv", folder))


def skeleton_train(both, data, scratch):
    """Projected from short runs: 0.2.0's whole training takes up to an hour. Every epoch costs the same."""
    listing, layout = n_ucla(data, scratch), load_layout("kinect20")
    default_epochs = OLD_N_UCLA_EPOCHS, Recipe().schedule(layout, N_UCLA_CLIPS, 1).epochs
    for model in ("agcn", "pbgcn"):
        command = "skeleton", "train", listing, "--model", model, "--layout", "kinect20", "--out", model
        runs = in_turns(both, [1, 5], lambda version, epochs, c=command: version(*c, "--epochs", epochs).seconds)
        whole = (
            one + (five - one) / 4 * (epochs - 1) for (one, five), epochs in zip(runs, default_epochs, strict=True)
        )
        report(f"skeleton train, {model}, projected", *whole)


def skeleton_predict(both, data, scratch):
    """Both use a model that 0.2.0 trained."""
    listing = n_ucla(data, scratch)
    (few := listing.with_name("few.tsv")).write_text("\n".join(listing.read_text().splitlines()[::30]))
    both[0]("skeleton", "train", few, "--layout", "kinect20", "--epochs", 1, "--out", model := scratch / "poses")
    clips = sorted(listing.parent.glob("*.json"))[:7]
    print(f"Compiling the model takes {both[1]('skeleton', 'predict', model, clips[0]).seconds:.1f} s, once")
    runs = in_turns(both, clips, lambda version, clip: version("skeleton", "predict", model, clip).seconds)
    report("skeleton predict, one clip", *map(statistics.median, runs))


def photographs(data, scratch):
    return sorted((unpacked(data / "hoi/v-coco-sample.tar.xz", scratch) / "v-coco-sample/images").rglob("*.jpg"))


def hoi_predict(both, data, scratch):
    """Both use a model that 0.2.0 trained."""
    images, sample = photographs(data, scratch), scratch / "v-coco-sample"
    pairs, model = sample / "pairs/instances_vcoco_trainval.json", scratch / "interactions"
    both[0]("hoi", "train", "vcoco", pairs, "--images", sample / "images", "--epochs", 2, "--out", model)
    both[1]("hoi", "predict", model, images[0])

    def predicted(version, ten):
        forget_videos(version.home)
        return version("hoi", "predict", model, *ten).seconds

    runs = in_turns(both, [images[start::3] for start in range(3)], predicted)
    report("hoi predict, ten images", *map(statistics.mean, runs))


CASES = {case.__name__: case for case in (first_use, labels, skeleton_train, skeleton_predict, hoi_predict)}


def main(data, *names):
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        both = versions(Path(folder))
        for name in names or CASES:
            CASES[name](both, Path(data).absolute(), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
