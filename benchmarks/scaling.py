"""Every command, and its Python call, on an input so large that its own work is four fifths of its time.

Usage: scaling.py [COMMAND...]

All times are of whole processes. Starting is the time on the least input, and the rest is the command's own work. The
input grows until that is enough. Growth is the own work for each item there, over the same on a smaller input.
"""

import math
import multiprocessing
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import scaling_inputs as inputs
from scaling_inputs import LABELS
from timing import DEMO_CLIP, ZSAR, forget_videos, machine, timed
from zsar_base import files

OWN_SHARE = 0.8
# A call that returns an iterator works only as that is read.
CALLING = "import glob, inspect, zsar; result = zsar.{}; inspect.isgenerator(result) and list(result)"


@dataclass(frozen=True)
class Input:
    """`once` runs on the least input, to make models and fill the cache. `each_time` runs on every size."""

    items: str
    write: Callable[[Path, int], None]
    least: int
    small: int
    once: tuple[str, ...] = ()
    each_time: tuple[str, ...] = ()


STILLS = Input("stills", inputs.stills, 1, 16)
VIDEO = Input("s of video", inputs.video, 1, 10)
DUMP = Input("lines", inputs.dump, 100, 200_000)
SCORED = Input("cached stills", inputs.copied_stills, 24, 500, ("extract in",))
INDEXED = Input("indexed stills", inputs.copied_stills, 24, 20_000, each_time=("search in cycling",))
EVALUATED = Input(
    "cached stills", inputs.copied_stills, 24, 500, each_time=("evaluate in --max-splits 2 --out run.json",)
)
NEW_LABELS = Input("new labels", inputs.labels, 2, 25)
GRAPH = Input("labels", inputs.graph, 2, 500)
TRAIN_SKELETON = "skeleton train in.csv --layout kinect20 --epochs 4 --out"
SKELETONS = Input("clips", inputs.skeletons, 4, 250, (f"{TRAIN_SKELETON} model", "skeleton predict model in/0.npy"))
LONG_SKELETON = Input("frames", inputs.long_skeleton, 40, 250_000, SKELETONS.once[:1])
WEIGHTS = Input("classes", inputs.agcn_weights, 60, 60_000)
CAD120 = Input("videos", inputs.cad120, 4, 100, ("hoi train cad120 in --epochs 2 --out model",))
TRAIN_IMAGES = "hoi train vcoco in.json --images in --boxes boxes.csv --epochs 2 --out"
IMAGES = Input("images", inputs.images, 1, 6, (f"{TRAIN_IMAGES} model",))
STORED = Input("stored files", inputs.stored_files, 1, 20_000)


@dataclass(frozen=True)
class Case:
    """The command and the call run in the input's folder. Unless `is_cached`, its videos are not in the cache."""

    input: Input
    command: str
    call: str
    is_cached: bool = False


CASES = {
    "classify": Case(STILLS, f"classify in --labels '{LABELS}'", f"classify('in', '{LABELS}')"),
    "timeline": Case(VIDEO, f"timeline in.mp4 --labels '{LABELS}'", f"timeline('in.mp4', '{LABELS}')"),
    "watch": Case(VIDEO, f"watch in.mp4 --labels '{LABELS}'", f"watch('in.mp4', '{LABELS}')"),
    "describe": Case(STILLS, "describe in", "describe('in')"),
    "search --like": Case(INDEXED, "search in --like in/cycling/0.jpg", "search('in', like='in/cycling/0.jpg')", True),
    "search": Case(STILLS, "search in cycling", "search('in', 'cycling')"),
    "extract": Case(STILLS, "extract in", "extract('in')"),
    "embed": Case(STILLS, "embed in --out a.npz", "embed('in').save('b.npz')"),
    "calibrate": Case(SCORED, "calibrate in", "calibrate('in')", True),
    "train": Case(SCORED, "train in --out a", "train('in', 'b')", True),
    "evaluate": Case(SCORED, "evaluate in --max-splits 2", "evaluate('in', max_splits=2)", True),
    "rerun": Case(EVALUATED, "rerun run.json", "rerun('run.json')", True),
    "kg import": Case(DUMP, "kg import in.gz", "import_dump('in.gz')"),
    "kg build": Case(
        NEW_LABELS,
        "kg build --labels-file in.txt --conceptnet none --out a",
        "build_graph(zsar.read_labels('in.txt'), conceptnet='none').save('b')",
    ),
    "kg show": Case(GRAPH, "kg show graph 'action 1'", "Graph.load('graph').links('action 1')"),
    "kg draw": Case(
        GRAPH,
        "kg draw graph 'action 1' --out a.png",
        "draw_neighbourhood(zsar.Graph.load('graph'), 'action 1', 'b.png')",
    ),
    "kg export": Case(GRAPH, "kg export graph --out a.graphml", "export_graph(zsar.Graph.load('graph'), 'b.graphml')"),
    "skeleton train": Case(
        SKELETONS,
        f"{TRAIN_SKELETON} a",
        "skeleton.train('in.csv', 'b', layout='kinect20', recipe=zsar.skeleton.Recipe(epochs=4))",
    ),
    "skeleton evaluate": Case(
        SKELETONS, "skeleton evaluate ../least/model in.csv", "skeleton.evaluate('../least/model', 'in.csv')"
    ),
    "skeleton predict": Case(
        SKELETONS, "skeleton predict ../least/model in/*.npy", "skeleton.predict('../least/model', glob.glob('in/*'))"
    ),
    "skeleton draw": Case(
        LONG_SKELETON,
        "skeleton draw ../least/model long.npy --out a.png",
        "skeleton.draw_graphs('../least/model', 'b.png', clip='long.npy')",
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
        "hoi train cad120 in --epochs 10 --out a",
        "hoi.train_cad120('in', 'b', recipe=zsar.hoi.GpnnRecipe(epochs=10))",
    ),
    "hoi evaluate cad120": Case(
        CAD120, "hoi evaluate cad120 in --epochs 10", "hoi.evaluate_cad120('in', recipe=zsar.hoi.GpnnRecipe(epochs=10))"
    ),
    "hoi predict, CAD-120": Case(CAD120, "hoi predict ../least/model in", "hoi.predict_cad120('../least/model', 'in')"),
    "hoi train vcoco": Case(
        IMAGES,
        f"{TRAIN_IMAGES} a",
        "hoi.train_images('in.json', 'in', 'b', boxes='boxes.csv', recipe=zsar.hoi.GpnnRecipe(epochs=2))",
    ),
    "hoi evaluate vcoco": Case(
        IMAGES,
        "hoi evaluate vcoco in.json --images in --model ../least/model",
        "hoi.evaluate_images('in.json', model='../least/model', images='in')",
    ),
    "hoi predict, images": Case(IMAGES, "hoi predict ../least/model in", "hoi.predict_images('../least/model', 'in')"),
    "cache": Case(STORED, "cache", "stored()", True),
    "cache clear": Case(STORED, "cache clear evaluations", "clear_stored(['evaluations'])", True),
}


def zsar(command, folder, home):
    words = (word for typed in shlex.split(command) for word in (expanded(typed, folder) if "*" in typed else [typed]))
    return timed(ZSAR, *words, home=home, folder=folder)


def expanded(pattern, folder):
    return [path.relative_to(folder) for path in folder.glob(pattern)]


@cache
def prepared(given, count, scratch):
    """The input's folder, with a `home` in it. The least one is `../least` to the others."""
    is_least = count == given.least
    earlier = scratch if is_least else prepared(given, given.least, scratch)
    folder = Path(tempfile.mkdtemp(dir=scratch), "least") if is_least else earlier.with_name(str(count))
    shutil.copytree(earlier / "home", folder / "home", symlinks=True)
    # A child's peak memory starts from its parent's, so this process has to stay small.
    with multiprocessing.Pool(1) as writer:
        writer.apply(given.write, (folder, count))
    for command in given.once * is_least + given.each_time:
        zsar(command, folder, folder / "home")
    return folder


def measure(case, count, scratch, *, as_call=False):
    """Each run has its own copy of the home, so that none does another's work."""
    folder = prepared(case.input, count, scratch)
    for output in (*folder.glob("[ab]"), *folder.glob("[ab].*")):
        shutil.rmtree(output) if output.is_dir() else output.unlink()
    with tempfile.TemporaryDirectory(dir=scratch) as copy:
        home = shutil.copytree(folder / "home", Path(copy, "home"), symlinks=True)
        if not case.is_cached:
            forget_videos(home)
        if as_call:
            return timed(sys.executable, "-c", CALLING.format(case.call), home=home, folder=folder)
        return zsar(case.command, folder, home)


def row(name, scratch):
    case = CASES[name]
    given, start = case.input, measure(case, case.input.least, scratch)
    enough = start.seconds * OWN_SHARE / (1 - OWN_SHARE)
    counts, own = [], []
    while len(own) < 2 or own[-1] < enough:
        factor = min(max(math.ceil(1.15 * enough / own[-1]), 2), 8) if own else 0
        counts.append(counts[-1] * factor if own else given.small)
        large = measure(case, counts[-1], scratch)
        own.append(max(large.seconds - start.seconds, 1e-3))
    call = measure(case, counts[-1], scratch, as_call=True)
    # On too small an input, the own work is lost in the noise of starting.
    earlier = max(index for index, count in enumerate(counts) if index == 0 or 3 * count <= counts[-1])
    growth = own[-1] / (counts[-1] - given.least) / (own[earlier] / (counts[earlier] - given.least))
    return (
        f"| {name} | {counts[-1]:,} {given.items} | {start.seconds:.1f} | {large.seconds:.1f} | {call.seconds:.1f} "
        f"| {own[-1] / large.seconds:.0%} | {growth:.1f} ({counts[-1] // counts[earlier]}×) "
        f"| {start.peak_megabytes:.0f} → {large.peak_megabytes:.0f} |"
    )


def main(names):
    with tempfile.TemporaryDirectory() as temporary:
        (home := Path(temporary, "home")).mkdir()
        (models := files.home() / "models").mkdir(exist_ok=True)
        (home / "models").symlink_to(models)
        timed(ZSAR, "classify", DEMO_CLIP, "--labels", LABELS, "--effort", "full", home=home)
        timed(ZSAR, "describe", DEMO_CLIP, home=home)
        columns = "| Command | Large input | Starting, s | Command, s | Python, s | Own work | Growth | Peak MB |"
        print(machine(), columns, "| --- " * 8 + "|", sep="\n")
        for name in names or CASES:
            print(row(name, Path(temporary)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
