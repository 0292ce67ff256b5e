"""A fixed camera that is idle nine tenths of the time, beside the same camera when it is always busy.

Usage: idle.py DATA

It needs ffmpeg. Both videos have sensor noise. Each job starts from an empty cache, with its networks loaded.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import zsar
from timing import forget_videos, machine, scratch_home
from watching import ffmpeg

# One room, in which someone falls in each clip.
CLIPS = [f"everyday/falls/fall/urfd-fall-{number:02}.mp4" for number in (1, 5, 9)]
CLIP_SECONDS = 5
LABELS = {"frames alone": "an accident, cooking", "with poses": "falling, walking"}


def filmed(data, path, idle_seconds):
    """Each clip's last five seconds, and then its last frame for so long."""
    path.parent.mkdir()
    inputs = [word for clip in CLIPS for word in ("-sseof", -CLIP_SECONDS, "-i", data / clip)]
    count, length = len(CLIPS), CLIP_SECONDS + idle_seconds
    held = "".join(f"[{n}]tpad=stop_mode=clone:stop=-1,trim=duration={length}[{n}h];" for n in range(count))
    joined = "".join(f"[{n}h]" for n in range(count)) + f"concat={count},fps=15,scale=640:480,noise=alls=10:allf=t"
    subprocess.run(ffmpeg(*inputs, "-filter_complex", held + joined, "-g", 30, "-preset", "veryfast", path), check=True)
    return path, count * length


def jobs():
    for name, labels in LABELS.items():
        classifier = zsar.Classifier(labels, conceptnet="none")
        first = classifier.labels[0].text
        yield (
            f"timeline, {name}",
            lambda video, c=classifier, first=first: [
                span.start_seconds for span in zsar.timeline(video, c) if first in (span.label, *span.also)
            ],
        )
        yield (
            f"watch, {name}",
            lambda video, c=classifier, first=first: [
                each.seconds for each in zsar.watch(video, c) if (each.event, each.label) == ("start", first)
            ],
        )
    yield (
        "indexing",
        lambda video: [hit.start_seconds for hit in zsar.search(video.parent, "lying on the ground", top=4)],
    )


def main(data):
    print(machine())
    with scratch_home() as scratch:
        videos = [filmed(data, scratch / "busy/a.mp4", 0), filmed(data, scratch / "idle/a.mp4", 9 * CLIP_SECONDS)]
        (scratch / "warm").mkdir()
        warm_up = Path(shutil.copy(data / CLIPS[-1], scratch / "warm"))
        for name, job in jobs():
            job(warm_up)
            speeds = []
            for video, seconds in videos:
                forget_videos(scratch)
                started = time.perf_counter()
                found = job(video)
                speeds.append(seconds / (time.perf_counter() - started))
            busy, idle = speeds
            print(f"{name}: {busy:.1f} and {idle:.1f} times playback, {idle / busy:.1f} times; idle: {found}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
