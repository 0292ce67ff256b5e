"""Draws evidence items at random, and lays each beside its frames, for someone to say whether it is there.

Usage: evidence_sample.py OUT_FOLDER SEED SOURCE...

A source is a data set, which is classified among its own classes, or a folder of scenes, among `SCENE_LABELS`.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import zsar

ITEMS, COLUMNS, ROWS = 100, 5, 5
TILE = zsar.Framing(320, 240)
SCENE_LABELS = "falling, walking, sitting, talking, shopping, driving a car, working, drinking, cooking, fighting"


def items_of(source):
    is_dataset = any(path.is_dir() for path in Path(source).iterdir())
    for result in zsar.classify(source, zsar.read_dataset(source).classes if is_dataset else SCENE_LABELS):
        yield from ((result.video, each.label, item.object) for each in result.predictions for item in each.evidence)


def tile(video, caption):
    frames = [frame.pixels for frame in zsar.frames(video, per_second=4, size=TILE)]
    picture = Image.fromarray(frames[len(frames) * 15 // 32])
    ImageDraw.Draw(picture).text(
        (4, 2), caption, "yellow", ImageFont.load_default(18), stroke_width=2, stroke_fill="black"
    )
    return np.asarray(picture)


if __name__ == "__main__":
    out, seed, *sources = sys.argv[1:]
    items = [item for source in sources for item in items_of(source)]
    drawn = [items[index] for index in np.random.default_rng(int(seed)).choice(len(items), ITEMS, replace=False)]
    print(f"{ITEMS} of {len(items)} items")
    for number, (video, label, thing) in enumerate(drawn):
        print(number, Path(video).parent.name, label, thing, sep="\t")
    tiles = np.stack([tile(video, f"{number} {thing}") for number, (video, _, thing) in enumerate(drawn)])
    for number, sheet in enumerate(tiles.reshape(-1, ROWS, COLUMNS, *tiles.shape[1:])):
        Image.fromarray(np.vstack([np.hstack(row) for row in sheet])).save(Path(out, f"evidence-{number}.png"))
