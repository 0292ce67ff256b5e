"""What the scaling benchmark's commands are run on. Each function writes so many items into a folder."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from inputs import long_video, write_cad120, write_dump
from kg.graph import Edge, Graph
from timing import DEMO_CLIP

LABELS = "cycling, swimming, cooking, dancing"
VERBS = ["lifting", "painting", "throwing", "washing", "carrying", "cutting", "opening", "kicking", "riding", "selling"]
THINGS = ["box", "ball", "car", "door", "dog", "rope", "apple", "chair", "boat", "shirt"]
PLACES = ["", "indoors", "outdoors", "at night", "in the rain", "on a stage", "in a garden", "by the sea"]
DISTINCT_STILLS = 24


def frames(count):
    """No two are alike: each pass through the clip has another width."""
    number = itertools.count()
    for extra in itertools.count():
        with av.open(DEMO_CLIP) as clip:
            for frame in clip.decode(video=0):
                if (index := next(number)) == count:
                    return
                yield index, frame.to_image(width=frame.width + 2 * extra)


def stills(folder, count):
    for number, frame in frames(count):
        (of_class := folder / "in" / LABELS.split(", ")[number % 4]).mkdir(parents=True, exist_ok=True)
        frame.save(of_class / f"{number}.jpg")


def copied_stills(folder, count):
    """Copies share their cache entries, so that thousands need not be scored first."""
    stills(folder, DISTINCT_STILLS)
    originals = itertools.cycle(sorted(folder.glob("in/*/*.jpg")))
    for number, original in zip(range(DISTINCT_STILLS, count), originals, strict=False):
        shutil.copy(original, original.with_stem(str(number)))


def video(folder, seconds):
    long_video(folder / "in.mp4", seconds)


def dump(folder, lines):
    write_dump(folder / "in.gz", lines)


def labels(folder, count):
    names = itertools.islice(itertools.product(PLACES, THINGS, VERBS), count)
    (folder / "in.txt").write_text("\n".join(f"{verb} a {thing} {place}" for place, thing, verb in names))


def graph(folder, count):
    """Each label has fifty links, and ten objects of its own."""
    random, objects = np.random.default_rng(0), 10 * count + 50
    edges = [
        Edge(label, count + int(thing), "SimilarText", 0.1, "similarity")
        for label in range(count)
        for thing in random.choice(objects, 50, replace=False)
    ]
    names = [f"action {n}" for n in range(count)], [f"thing {n}" for n in range(objects)]
    vectors = random.standard_normal((count + objects, 768), np.float32)
    Graph(*names, vectors, edges, [[]] * count).save(folder / "graph")


def skeletons(folder, count):
    (folder / "in").mkdir()
    for number in range(count):
        np.save(folder / f"in/{number}.npy", np.random.default_rng(number).normal(size=(40, 20, 3)))
    (folder / "in.csv").write_text("file,label\n" + "".join(f"in/{n}.npy,{n % 4}\n" for n in range(count)))


def long_skeleton(folder, frames):
    skeletons(folder, 4)
    np.save(folder / "long.npy", np.random.default_rng(0).standard_normal((frames, 20, 3), np.float32))


def agcn_weights(folder, classes):
    script = (
        "import torch; from literal.skeleton import AdaptiveBlock, Network;"
        f"network = Network(AdaptiveBlock, torch.zeros(3, 25, 25), (2, 25, 3), {classes});"
        f"torch.save(network.state_dict(), {str(folder / 'in.pt')!r})"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)


def cad120(folder, videos):
    write_cad120(folder / "in", videos)


def images(folder, count):
    (folder / "in").mkdir()
    pair = {"boxes_h": [[10, 10, 90, 200]], "boxes_o": [[60, 90, 200, 250]], "actions": [0], "objects": [0]}
    annotations, rows = [], ["image,label,x1,y1,x2,y2"]
    for number, frame in frames(count):
        frame.save(folder / f"in/{number}.jpg")
        annotations.append({"file_name": f"{number}.jpg", **pair})
        rows += [f"{number}.jpg,person,10,10,90,200", f"{number}.jpg,bicycle,60,90,200,250"]
    (folder / "in.json").write_text(
        json.dumps({"classes": ["ride"], "objects": ["bicycle"], "annotations": annotations})
    )
    (folder / "boxes.csv").write_text("\n".join(rows))


def stored_files(folder, count):
    (evaluations := folder / "home/evaluations").mkdir(exist_ok=True)
    for number in range(count):
        (evaluations / f"{number:016x}.npz").touch()
