"""Each command, and its Python call, on a small input and on one ten times larger: whole processes.

Usage: scaling.py [NAME...]. No video is in the cache, except for train, evaluate and a repeated search.
"""

import itertools
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

from inputs import long_video, write_dump
from timing import DEMO_CLIP, ZSAR, fresh_copy, machine, timed

LABELS = "cycling, swimming, cooking, dancing"
VERBS = ["lifting", "painting", "throwing", "washing", "carrying", "cutting", "opening", "kicking", "riding", "selling"]
THINGS = ["box", "ball", "car", "door", "dog", "rope", "apple", "chair", "boat", "shirt"]


def stills(folder, scale):
    with av.open(DEMO_CLIP) as clip:
        for number, frame in enumerate(itertools.islice(clip.decode(video=0), 12 * scale)):
            (path := folder / LABELS.split(", ")[number % 4] / f"{number}.jpg").parent.mkdir(exist_ok=True)
            frame.to_image().save(path)
    return folder


def cached_stills(folder, scale):
    timed(ZSAR, "search", stills(folder, scale), "cycling", home=HOME)
    timed(ZSAR, "extract", folder, home=HOME)
    return folder


def names(folder, scale):
    (folder / "labels.txt").write_text("\n".join(f"{verb} a {thing}" for verb in VERBS for thing in THINGS[:scale]))
    timed(
        ZSAR,
        "kg",
        "build",
        "--labels-file",
        folder / "labels.txt",
        "--conceptnet",
        "none",
        "--out",
        folder / "graph",
        home=HOME,
    )
    return folder / "labels.txt"


def skeletons(folder, scale):
    for number in range(32 * scale):
        np.save(folder / f"{number}.npy", np.random.default_rng(number).normal(size=(40, 20, 3)))
    (folder / "list.csv").write_text("file,label\n" + "".join(f"{n}.npy,{n % 4}\n" for n in range(32 * scale)))
    return folder


def skeleton_model(folder, scale):
    timed(
        ZSAR,
        "skeleton",
        "train",
        skeletons(folder, scale) / "list.csv",
        "--layout",
        "kinect20",
        "--epochs",
        1,
        "--out",
        folder / "model",
    )
    return folder


def video(folder, scale):
    return long_video(folder / "video.mp4", 10 * scale)


# What the small input is, how to make it, the command, and the Python call. IN is the input, OUT a new path.
CASES = {
    "classify": ("12 stills", stills, f"classify IN --labels '{LABELS}'", f"classify(IN, '{LABELS}')"),
    "classify-long": (
        "10 s of video",
        video,
        f"classify IN --labels '{LABELS}' --effort full",
        f"classify(IN, '{LABELS}', effort='full')",
    ),
    "timeline": ("10 s of video", video, f"timeline IN --labels '{LABELS}'", f"timeline(IN, '{LABELS}')"),
    "search": ("12 stills", stills, "search IN cycling", "search(IN, 'cycling')"),
    "search-again": ("12 stills", cached_stills, "search IN cycling", "search(IN, 'cycling')"),
    "extract": ("12 stills", stills, "extract IN", "extract(IN)"),
    "train": ("12 stills", cached_stills, "train IN --conceptnet none --out OUT", "train(IN, OUT, conceptnet='none')"),
    "evaluate": (
        "12 stills",
        cached_stills,
        "evaluate IN --conceptnet none --max-splits 2",
        "evaluate(IN, conceptnet='none', max_splits=2)",
    ),
    "kg-import": (
        "40,000 lines",
        lambda folder, scale: write_dump(folder / "dump.gz", 40_000 * scale),
        "kg import IN",
        "import_dump(IN)",
    ),
    "kg-build": (
        "10 labels",
        names,
        "kg build --labels-file IN --conceptnet none --out OUT",
        "build_graph(zsar.read_labels(IN), conceptnet='none').save(OUT)",
    ),
    "skeleton-train": (
        "32 clips, 1 epoch",
        skeletons,
        "skeleton train IN/list.csv --layout kinect20 --epochs 1 --out OUT",
        "skeleton.train(IN + '/list.csv', OUT, layout='kinect20', recipe=zsar.skeleton.Recipe(epochs=1))",
    ),
    "skeleton-evaluate": (
        "32 clips",
        skeleton_model,
        "skeleton evaluate IN/model IN/list.csv",
        "skeleton.evaluate(IN + '/model', IN + '/list.csv')",
    ),
}


def measure(make, command, call, scale, scratch):
    given = make(Path(tempfile.mkdtemp(dir=scratch)), scale)
    for is_python in (False, True):
        path = given if make is cached_stills else fresh_copy(given, scratch)
        out = Path(tempfile.mkdtemp(dir=scratch), "out")
        if is_python:
            module = "zsar.skeleton" if call.startswith("skeleton") else "zsar"
            words = [sys.executable, "-c", f"import {module}; IN, OUT = {str(path)!r}, {str(out)!r}; zsar.{call}"]
        else:
            words = [
                ZSAR,
                *(
                    word.replace("OUT", str(out)).replace("IN", str(path), 1) if word[:2] in ("IN", "OU") else word
                    for word in shlex.split(command)
                ),
            ]
        yield timed(*words, home=out.parent if "import" in command else HOME)


if __name__ == "__main__":
    HOME = Path(tempfile.mkdtemp())
    try:
        timed(ZSAR, "classify", DEMO_CLIP, "--labels", LABELS, home=HOME)
        print(machine(), "| Command | Small input | Command, s | Python, s | Peak MB |", "| --- " * 5 + "|", sep="\n")
        for name in sys.argv[1:] or CASES:
            description, *case = CASES[name]
            (small, small_python), (large, large_python) = (measure(*case, scale, HOME) for scale in (1, 10))
            print(
                f"| {name} | {description} | {small.seconds:.1f} → {large.seconds:.1f} | {small_python.seconds:.1f} → "
                f"{large_python.seconds:.1f} | {small.peak_megabytes:.0f} → {large.peak_megabytes:.0f} |",
                flush=True,
            )
    finally:
        shutil.rmtree(HOME)
