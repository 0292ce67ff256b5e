"""Every command, and its Python call, on a small input and on one ten times larger: whole processes.

Usage: scaling.py [COMMAND...]
"""

import itertools
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import numpy as np

from inputs import long_video, write_cad120, write_dump
from timing import DEMO_CLIP, ZSAR, forget_videos, machine, timed

LABELS = "cycling, swimming, cooking, dancing"
VERBS = ["lifting", "painting", "throwing", "washing", "carrying", "cutting", "opening", "kicking", "riding", "selling"]
THINGS = ["box", "ball", "car", "door", "dog", "rope", "apple", "chair", "boat", "shirt"]
# A call that returns an iterator works only as that is read.
CALLING = "import glob, inspect, zsar; result = zsar.{}; inspect.isgenerator(result) and list(result)"
PLACES = ["", "indoors", "outdoors", "at night"]


def frames(count):
    with av.open(DEMO_CLIP) as clip:
        yield from enumerate(frame.to_image() for frame in itertools.islice(clip.decode(video=0), count))


def stills(folder, scale):
    for number, frame in frames(24 * scale):
        (of_class := folder / "in" / LABELS.split(", ")[number % 4]).mkdir(parents=True, exist_ok=True)
        frame.save(of_class / f"{number}.jpg")


def video(folder, scale):
    long_video(folder / "in.mp4", 10 * scale)


def dump(folder, scale):
    write_dump(folder / "in.gz", 60_000 * scale)


def labels(folder, scale):
    names = itertools.product(VERBS, THINGS[:scale], PLACES)
    (folder / "in.txt").write_text("\n".join(f"{verb} a {thing} {place}" for verb, thing, place in names))


def skeletons(folder, scale):
    (folder / "in").mkdir()
    for number in range(64 * scale):
        np.save(folder / f"in/{number}.npy", np.random.default_rng(number).normal(size=(40, 20, 3)))
    (folder / "in.csv").write_text("file,label\n" + "".join(f"in/{n}.npy,{n % 4}\n" for n in range(64 * scale)))


def long_skeleton(folder, scale):
    skeletons(folder, 1)
    np.save(folder / "long.npy", np.random.default_rng(0).normal(size=(1000 * scale, 20, 3)))


def agcn_weights(folder, scale):
    """In a process of its own: a child's peak memory starts from its parent's, so this one has to stay small."""
    script = (
        "import torch; from literal.skeleton import AdaptiveBlock, Network;"
        f"network = Network(AdaptiveBlock, torch.zeros(3, 25, 25), (2, 25, 3), {60 * scale});"
        f"torch.save(network.state_dict(), {str(folder / 'in.pt')!r})"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)


def cad120(folder, scale):
    write_cad120(folder / "in", 12 * scale)


def images(folder, scale):
    (folder / "in").mkdir()
    pair = {"boxes_h": [[10, 10, 90, 200]], "boxes_o": [[60, 90, 200, 250]], "actions": [0], "objects": [0]}
    annotations, rows = [], ["image,label,x1,y1,x2,y2"]
    for number, frame in frames(scale):
        frame.save(folder / f"in/{number}.jpg")
        annotations.append({"file_name": f"{number}.jpg", **pair})
        rows += [f"{number}.jpg,person,10,10,90,200", f"{number}.jpg,bicycle,60,90,200,250"]
    (folder / "in.json").write_text(
        json.dumps({"classes": ["ride"], "objects": ["bicycle"], "annotations": annotations})
    )
    (folder / "boxes.csv").write_text("\n".join(rows))


@dataclass(frozen=True)
class Input:
    """`commands` run once on what `write` made, to fill the cache and to make graphs and models."""

    description: str
    write: Callable[[Path, int], None]
    commands: tuple[str, ...] = ()


STILLS, VIDEO, DUMP = Input("24 stills", stills), Input("10 s of video", video), Input("60,000 lines", dump)
SCORED = Input("24 cached stills", stills, ("search in cycling", "evaluate in --max-splits 2 --out run.json"))
GRAPH = Input("40 labels, encoded", labels, ("kg build --labels-file in.txt --conceptnet none --out graph",))
TRAIN_SKELETON = "skeleton train in.csv --layout kinect20 --epochs 1 --out"
SKELETONS = Input("64 clips", skeletons, (f"{TRAIN_SKELETON} model",))
LONG_SKELETON = Input("1,000 frames", long_skeleton, SKELETONS.commands)
WEIGHTS = Input("60 classes", agcn_weights)
CAD120 = Input("12 videos", cad120, ("hoi train cad120 in --epochs 2 --out model",))
TRAIN_IMAGES = "hoi train vcoco in.json --images in --boxes boxes.csv --epochs 2 --out"
IMAGES = Input("1 image", images, (f"{TRAIN_IMAGES} model",))


@dataclass(frozen=True)
class Case:
    """The command and the call run in the input's folder; unless `is_cached`, in a copy that the cache has not seen."""

    input: Input
    command: str
    call: str
    is_cached: bool = False


CASES = {
    "classify": Case(STILLS, f"classify in --labels '{LABELS}'", f"classify('in', '{LABELS}')"),
    "classify --effort full": Case(
        VIDEO, f"classify in.mp4 --labels '{LABELS}' --effort full", f"classify('in.mp4', '{LABELS}', effort='full')"
    ),
    "timeline": Case(VIDEO, f"timeline in.mp4 --labels '{LABELS}'", f"timeline('in.mp4', '{LABELS}')"),
    "watch": Case(VIDEO, f"watch in.mp4 --labels '{LABELS}'", f"watch('in.mp4', '{LABELS}')"),
    "describe": Case(STILLS, "describe in", "describe('in')"),
    "search --like": Case(SCORED, "search in --like in/cycling/0.jpg", "search('in', like='in/cycling/0.jpg')", True),
    "search": Case(STILLS, "search in cycling", "search('in', 'cycling')"),
    "search, again": Case(SCORED, "search in cycling", "search('in', 'cycling')", True),
    "extract": Case(STILLS, "extract in", "extract('in')"),
    "embed": Case(STILLS, "embed in --out a.npz", "embed('in').save('b.npz')"),
    "calibrate": Case(SCORED, "calibrate in", "calibrate('in')", True),
    "train": Case(SCORED, "train in --out a", "train('in', 'b')", True),
    "evaluate": Case(SCORED, "evaluate in --max-splits 2", "evaluate('in', max_splits=2)", True),
    "rerun": Case(SCORED, "rerun run.json", "rerun('run.json')", True),
    "kg import": Case(DUMP, "kg import in.gz", "import_dump('in.gz')"),
    "kg build": Case(
        GRAPH,
        "kg build --labels-file in.txt --conceptnet none --out a",
        "build_graph(zsar.read_labels('in.txt'), conceptnet='none').save('b')",
    ),
    "kg show": Case(GRAPH, "kg show graph 'lifting a box'", "Graph.load('graph').links('lifting a box')"),
    "kg draw": Case(
        GRAPH,
        "kg draw graph 'lifting a box' --out a.png",
        "draw_neighbourhood(zsar.Graph.load('graph'), 'lifting a box', 'b.png')",
    ),
    "kg export": Case(GRAPH, "kg export graph --out a.graphml", "export_graph(zsar.Graph.load('graph'), 'b.graphml')"),
    "skeleton train": Case(
        SKELETONS,
        f"{TRAIN_SKELETON} a",
        "skeleton.train('in.csv', 'b', layout='kinect20', recipe=zsar.skeleton.Recipe(epochs=1))",
    ),
    "skeleton evaluate": Case(SKELETONS, "skeleton evaluate model in.csv", "skeleton.evaluate('model', 'in.csv')"),
    "skeleton predict": Case(SKELETONS, "skeleton predict model in/*", "skeleton.predict('model', glob.glob('in/*'))"),
    "skeleton draw": Case(
        LONG_SKELETON,
        "skeleton draw model long.npy --out a.png",
        "skeleton.draw_graphs('model', 'b.png', clip='long.npy')",
    ),
    "skeleton extract": Case(VIDEO, "skeleton extract in.mp4 --out a", "skeleton.extract('in.mp4', 'b')"),
    "skeleton draw, a video": Case(VIDEO, "skeleton draw in.mp4 --out a.mp4", "skeleton.draw_poses('in.mp4', 'b.mp4')"),
    "classify --people": Case(
        VIDEO, f"classify in.mp4 --labels '{LABELS}' --people", f"classify('in.mp4', '{LABELS}', people=True)"
    ),
    "skeleton import": Case(
        WEIGHTS, "skeleton import --joint in.pt --out a", "skeleton.import_agcn(joint='in.pt').save('b')"
    ),
    "hoi train cad120": Case(
        CAD120,
        "hoi train cad120 in --epochs 2 --out a",
        "hoi.train_cad120('in', 'b', recipe=zsar.hoi.GpnnRecipe(epochs=2))",
    ),
    "hoi evaluate cad120": Case(
        CAD120, "hoi evaluate cad120 in --epochs 2", "hoi.evaluate_cad120('in', recipe=zsar.hoi.GpnnRecipe(epochs=2))"
    ),
    "hoi predict, CAD-120": Case(CAD120, "hoi predict model in", "hoi.predict_cad120('model', 'in')"),
    "hoi train vcoco": Case(
        IMAGES,
        f"{TRAIN_IMAGES} a",
        "hoi.train_images('in.json', 'in', 'b', boxes='boxes.csv', recipe=zsar.hoi.GpnnRecipe(epochs=2))",
    ),
    "hoi evaluate vcoco": Case(
        IMAGES,
        "hoi evaluate vcoco in.json --images in --model model",
        "hoi.evaluate_images('in.json', model='model', images='in')",
    ),
    "hoi predict, images": Case(IMAGES, "hoi predict model in", "hoi.predict_images('model', 'in')"),
    "cache": Case(SCORED, "cache", "stored()", True),
    "cache clear": Case(SCORED, "cache clear features", "clear_stored(['features'])", True),
}


def zsar(command, folder, home):
    words = (
        word for typed in shlex.split(command) for word in (sorted(folder.glob(typed)) if "*" in typed else [typed])
    )
    return timed(ZSAR, *words, home=home, folder=folder)


def copy_of_home(home, scratch):
    """Its compiled models are a link, and stay one."""
    return shutil.copytree(home, Path(tempfile.mkdtemp(dir=scratch), "home"), symlinks=True)


@cache
def prepared(given, scale, scratch):
    """The input's folder, and a home in which the labels have been used before."""
    given.write(folder := Path(tempfile.mkdtemp(dir=scratch)), scale)
    home = copy_of_home(scratch / "warm", scratch)
    for command in given.commands:
        zsar(command, folder, home)
    return folder, home


def measure(case, scale, scratch):
    """The command's run and the call's. Each has its own copy of the home, so that neither does the other's work."""
    for is_call in (False, True):
        folder, home = prepared(case.input, scale, scratch)
        home = copy_of_home(home, scratch)
        if not case.is_cached:
            forget_videos(home)
            folder = shutil.copytree(folder, Path(tempfile.mkdtemp(dir=scratch), "copy"))
        if is_call:
            yield timed(sys.executable, "-c", CALLING.format(case.call), home=home, folder=folder)
        else:
            yield zsar(case.command, folder, home)


def main(names):
    with tempfile.TemporaryDirectory() as temporary:
        ((scratch := Path(temporary)) / "models").mkdir()
        (scratch / "warm").mkdir()
        (scratch / "warm" / "models").symlink_to(scratch / "models")
        timed(ZSAR, "classify", DEMO_CLIP, "--labels", LABELS, home=scratch / "warm")
        print(machine(), "| Command | Small input | Command, s | Python, s | Peak MB |", "| --- " * 5 + "|", sep="\n")
        for name in names or CASES:
            (small, small_call), (large, large_call) = (measure(CASES[name], scale, scratch) for scale in (1, 10))
            print(
                f"| {name} | {CASES[name].input.description} | {small.seconds:.1f} → {large.seconds:.1f} "
                f"| {small_call.seconds:.1f} → {large_call.seconds:.1f} "
                f"| {small.peak_megabytes:.0f} → {large.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
