"""`timeline` on videos joined from labelled clips, and `search` over labelled stills.

Usage: long_videos.py CLIPS STILLS
"""

import sys
import tempfile
from pathlib import Path

import av
import numpy as np

import zsar

VIDEOS, CLIPS, RATE = 8, 12, 25
OUTSIDE_SHARE = 0.25


def join(clips, path):
    """Returns each clip's end, in seconds."""
    ends, frames = [], 0
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", RATE, {"preset": "ultrafast"}, width=320, height=240)
        for clip in clips:
            with av.open(clip) as source:
                for frame in source.decode(video=0):
                    output.mux(
                        stream.encode(
                            av.VideoFrame.from_ndarray(frame.to_ndarray(width=320, height=240, format="rgb24"))
                        )
                    )
                    frames += 1
            ends.append(frames / RATE)
        output.mux(stream.encode())
    return np.array(ends)


def measure_timeline(folder, label_count):
    dataset, random = zsar.read_dataset(folder), np.random.default_rng(0)
    right, errors, outside = [], [], []
    for _ in range(VIDEOS):
        labels = random.choice(dataset.classes, label_count, replace=False).tolist()
        shuffled = [dataset.examples[index] for index in random.permutation(len(dataset.examples))]
        chosen = [example for example in shuffled if example.label in labels][: round(CLIPS * (1 - OUTSIDE_SHARE))]
        strangers = round(len(chosen) * OUTSIDE_SHARE / (1 - OUTSIDE_SHARE))
        chosen += [example for example in shuffled if example.label not in labels][:strangers]
        chosen = [chosen[index] for index in random.permutation(len(chosen))]
        truth = np.array([example.label if example.label in labels else None for example in chosen])
        with tempfile.TemporaryDirectory() as scratch:
            ends = join([example.video for example in chosen], path := Path(scratch, "joined.mp4"))
            spans = zsar.timeline(path, labels)
        found = np.array([span.end_seconds for span in spans])
        seconds = np.arange(0.5, ends[-1] - 0.1)
        expected = truth[np.searchsorted(ends, seconds)]
        right += [
            spans[index].label == label for index, label in zip(np.searchsorted(found, seconds), expected, strict=True)
        ]
        outside += [label is None for label in expected]
        errors += [np.abs(found - boundary).min() for boundary in ends[:-1][truth[1:] != truth[:-1]]]
    print(
        f"{label_count} labels, {len(right)} seconds, {np.mean(outside):.0%} outside them: {np.mean(right):.1%} right"
    )
    print(f"{len(errors)} boundaries: median error {np.median(errors):.2f} s")


def measure_search(folder):
    classes = zsar.read_dataset(folder).classes
    hits = [
        Path(hit.video).relative_to(folder).parts[0] == name for name in classes for hit in zsar.search(folder, name)
    ]
    print(f"{len(classes)} queries: precision at 10 is {np.mean(hits):.1%}")


if __name__ == "__main__":
    clips, stills = sys.argv[1:]
    for label_count in (5, 10):
        measure_timeline(clips, label_count)
    measure_search(stills)
