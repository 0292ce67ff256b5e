"""How well people are followed, what that costs, and what the skeleton models and `--people` make of it.

Usage: poses.py SAMPLES [tracks] [falls] [models] [pairs] [speed] [memory]
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import zsar
from inputs import long_video
from timing import ZSAR, machine, scratch_home, timed
from video.features import map_videos
from video.people.estimator import EVERYONE
from video.people.landmarks import PoseNetwork
from video.people.weights import pose_weights
from video.sources import Source, Video
from zsar import skeleton
from zsar.engine import SHARED_ENGINE

PAIRS, PAIR_LABELS, PAIR_SECONDS = 30, 6, 2
LONGEST_FALL_SECONDS = 1.5  # GMDCSA24's spans include the lying afterwards


def people_in(videos):
    return list(map_videos(SHARED_ENGINE.pose_estimator.people, map(Source, videos), "pyav", SHARED_ENGINE))


def share_with_pose(track, start_seconds, end_seconds):
    return track.joints_at(np.linspace(start_seconds, end_seconds, 60, endpoint=False))[..., 2].any(axis=1).mean()


def tracks(samples):
    for name in ("jhmdb_more", "jhmdb"):
        found = people_in([each.video for each in zsar.read_dataset(samples / name).examples])
        shares = np.array(
            [max((share_with_pose(t, 0, each.duration_seconds) for t in each.tracks), default=0) for each in found]
        )
        print(f"{name}: one track has poses in 80% of the frames of {np.mean(shares >= 0.8):.1%} of the clips")


def falls(samples):
    """One track has to have poses in half of the fall, and in half of the 0.4 s around its end."""
    with (samples / "everyday/spans.tsv").open() as file:
        spans = [row for row in csv.DictReader(file, delimiter="\t") if row["label"] == "falling"]
    lost = []
    for row, people in zip(spans, people_in([samples / "everyday" / row["file"] for row in spans]), strict=True):
        start = float(row["start_seconds"])
        end = min(float(row["end_seconds"]), start + LONGEST_FALL_SECONDS, people.duration_seconds - 0.2)
        if not any(
            min(share_with_pose(t, start, end), share_with_pose(t, end - 0.2, end + 0.2)) >= 0.5 for t in people.tracks
        ):
            lost.append(Path(row["file"]).stem)
    print(f"Followed to the floor in {len(spans) - len(lost)} of {len(spans)} falls; lost in {', '.join(lost)}")


def models(samples):
    known = {each.source.rsplit(f"_{each.label}", 1)[0] for each in zsar.read_dataset(samples / "jhmdb_more").examples}
    tested = zsar.read_dataset(samples / "jhmdb").examples
    tested = [each for each in tested if each.source.rsplit(f"_{each.label}", 1)[0] not in known]
    with tempfile.TemporaryDirectory() as scratch:
        with (listing := Path(scratch, "test.csv")).open("w", newline="") as file:
            csv.writer(file).writerows(
                [("file", "label"), *((Path(each.video).absolute(), each.label) for each in tested)]
            )
        for name in ("agcn", "pbgcn"):
            training = skeleton.train(samples / "jhmdb_more", recipe=skeleton.Recipe(name))
            scores = skeleton.evaluate(training.model, listing)
            print(
                f"{name}: {scores.accuracy:.1f}% of {scores.clips} clips, {scores.without_people} with no pose",
                flush=True,
            )


def side_by_side(left, right):
    """Each is looped to one length."""
    halves = [
        [frame.pixels for frame in zsar.frames(each, per_second=15, size=zsar.Framing(320, 240))]
        for each in (left, right)
    ]
    return np.stack([np.hstack([half[time % len(half)] for half in halves]) for time in range(15 * PAIR_SECONDS)])


def pairs(samples):
    """The most prominent person of each half is judged. Four more labels are drawn from the same classes."""
    sets = {name: zsar.read_dataset(samples / name).examples for name in ("jhmdb", "ucf101_clips")}
    for name, examples in list(sets.items()):
        found = people_in([each.video for each in examples])
        sets[f"{name}, clips of one person"] = [
            each for each, people in zip(examples, found, strict=True) if len(people.tracks) == 1
        ]
    for name, examples in sets.items():
        classes, random, right, alone = sorted({each.label for each in examples}), np.random.default_rng(0), [], []
        for _ in range(PAIRS):
            labels = random.choice(classes, PAIR_LABELS, replace=False).tolist()
            clips = [random.choice([each.video for each in examples if each.label == label]) for label in labels[:2]]
            (result,) = zsar.classify(side_by_side(*clips), labels, people=True, frame_rate=15)
            best = {(each.box[0] + each.box[2]) // 640: each.predictions[0].label for each in reversed(result.people)}
            right.append([best.get(half) for half in (0, 1)] == labels[:2])
            alone.append([each.predictions[0].label for each in zsar.classify(clips, labels)] == labels[:2])
        print(f"{name}: both right in {sum(right)} of {PAIRS}; {sum(alone)} if each clip is given alone", flush=True)


def speed(samples):
    """One video at a time, decoding included, against the bare network on as many frames as get a pose."""
    network, square = PoseNetwork(pose_weights(None)), np.asarray(Image.effect_noise((256, 256), 50).convert("RGB"))
    kinds = {
        "Daily living": sorted((samples / "everyday/falls/no fall").iterdir())[::3],
        "JHMDB": [each.video for each in zsar.read_dataset(samples / "jhmdb").examples[::10]],
    }
    people_in(kinds["JHMDB"][:1])
    for kind, videos in kinds.items():
        ours = bare = played = 0
        for video in videos:
            with scratch_home(), Video(Source(video), "pyav") as opened:
                started = time.perf_counter()
                people = SHARED_ENGINE.pose_estimator.people(opened)
                middle = time.perf_counter()
            if len(people.tracks) == 1:
                for _ in range(round(EVERYONE.per_second * people.duration_seconds)):
                    network.run(square)
                ours, bare, played = (
                    ours + middle - started,
                    bare + time.perf_counter() - middle,
                    played + people.duration_seconds,
                )
        print(
            f"{kind}, one person: {ours / bare:.2f} times the bare network's time; {played / ours:.1f} times playback"
        )


def memory(samples):
    with tempfile.TemporaryDirectory() as scratch:
        clips = [(np.random.default_rng(seed).normal(size=(30, 17, 2)), seed) for seed in range(2)]
        skeleton.train(clips, model := Path(scratch, "model"), layout="coco17", recipe=skeleton.Recipe(epochs=1))
        for minutes in (6, 60):
            long_video(
                video := Path(scratch, f"{minutes}.mp4"),
                60 * minutes,
                clip=samples / "everyday/falls/fall/gmdcsa-s2-12.mp4",
            )
            run = timed(ZSAR, "skeleton", "predict", model, video)
            print(
                f"skeleton predict on {minutes} minutes: {run.peak_megabytes:.0f} MB, {run.seconds:.0f} s", flush=True
            )


if __name__ == "__main__":
    print(machine())
    checks = {check.__name__: check for check in (tracks, falls, models, pairs, speed, memory)}
    for name in sys.argv[2:] or checks:
        checks[name](Path(sys.argv[1]))
