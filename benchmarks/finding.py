"""`describe` and `search --like`, which take no labels.

Usage: finding.py DATA STILLS [describe] [like]

`describe` prints a random sample's three best actions beside each file's class, to be judged by eye.
"""

import random
import sys
from pathlib import Path

import numpy as np

import zsar

SEED, QUERIES = 2, 200


def examples(folder, count):
    return random.Random(SEED).sample(zsar.read_dataset(folder).examples, count)


def describe(data, stills):
    sample = [*examples(stills, 50), *examples(data / "ucf101_clips", 25), *examples(data / "jhmdb", 25)]
    results = zsar.describe([each.video for each in sample], top=3, conceptnet="none")
    for example, result in zip(sample, results, strict=True):
        print(f"{example.label}: {', '.join(each.label for each in result.actions)}")


def like(data, stills):
    """A UCF101 file's name ends in the number of its clip, after those of its class and its source video."""
    precisions = []
    for query in examples(stills, QUERIES):
        source = query.video.rpartition("_c")[0]
        hits = [hit for hit in zsar.search(stills, like=query.video, top=20) if not hit.video.startswith(source)]
        precisions.append(np.mean([Path(hit.video).parent.name == query.label for hit in hits[:10]]))
    print(f"precision at 10: {np.mean(precisions):.1%} ± {np.std(precisions) / QUERIES**0.5:.1%}")


if __name__ == "__main__":
    for name in sys.argv[3:] or ("describe", "like"):
        globals()[name](Path(sys.argv[1]), sys.argv[2])
