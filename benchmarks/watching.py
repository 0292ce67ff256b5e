"""`watch` on the falls: from the files, from an RTSP server in real time, and its memory over an hour of piped video.

Usage: watching.py DATA [files] [rtsp] [memory]

`rtsp` and `memory` need ffmpeg, and `rtsp` MediaMTX, on the PATH.
"""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import numpy as np
import pandas
import psutil

import zsar
from rtsp import RtspServer
from timing import ZSAR, machine

LABELS = ["falling", "walking", "sitting down", "standing up"]
OTHER_LABELS = [["falling"], ["lying on the ground", "falling", "crouching", "a person", "cooking"]]
# Between two clips on the stream, the last frame is held, and then the picture is black.
HOLD_SECONDS, GAP_SECONDS = 1, 2
MOST_DELAY_SECONDS = 3


def falls_in(video, classifier):
    return [each.seconds for each in zsar.watch(video, classifier) if (each.event, each.label) == ("start", "falling")]


def duration_of(video):
    with av.open(video) as container:
        return container.duration / av.time_base


def ffmpeg(*arguments):
    return ["ffmpeg", "-nostdin", "-loglevel", "error", *map(str, arguments)]


class Tables:
    def __init__(self, data, scratch):
        self.everyday, self.scratch = Path(data, "everyday"), Path(scratch)
        spans = pandas.read_csv(self.everyday / "spans.tsv", sep="\t").query("label == 'falling'")
        self.starts = {str(self.everyday / row.file): row.start_seconds for row in spans.itertuples()}
        self.examples = zsar.read_dataset(self.everyday / "falls").examples
        self.found = None

    def files(self):
        classifier = zsar.Classifier(LABELS, conceptnet="none")
        said = {each.video: falls_in(each.video, classifier) for each in self.examples}
        self.found = {
            video for video, start in self.starts.items() if any(abs(each - start) <= 1 for each in said[video])
        }
        for name, part in (("chosen on", self.examples[::2]), ("held out", self.examples[1::2])):
            falls, others = ([e.video for e in part if (e.label == "fall") == is_fall] for is_fall in (True, False))
            print(
                f"{name}: {len(self.found & set(falls))} of {len(falls)} falls start within a second; "
                f"a fall in {sum(bool(said[video]) for video in others)} of {len(others)} others"
            )
        for labels in OTHER_LABELS:
            other, some = zsar.Classifier(labels, conceptnet="none"), list(said)[::6]
            print(f"{labels}: the same falls in {sum(falls_in(v, other) == said[v] for v in some)} of {len(some)}")

    def rtsp(self):
        """The server is restarted half-way. A delay runs from when a fall is sent to when its line is read."""
        videos, delays = list(self.starts), {}
        reels = [self._reel(videos[half::2], f"reel-{half}") for half in (0, 1)]
        lines = queue.Queue()
        with RtspServer(self.scratch) as server:
            sender = server.publish(self._reel([], "idle")[0], loop=True)
            command = [ZSAR, "watch", server.address, "--labels", ",".join(LABELS), "--conceptnet", "none"]
            watcher = subprocess.Popen([*command, "--format", "json"], stdout=subprocess.PIPE)
            threading.Thread(target=lambda: [lines.put((time.time(), json.loads(s))) for s in watcher.stdout]).start()
            time.sleep(15)
            sender.kill()
            for reel, starts in reels:
                server.restart()
                began, used = time.time(), cpu_seconds(watcher)
                server.publish(reel).wait()
                print(f"{(cpu_seconds(watcher) - used) / (time.time() - began):.2f} cores")
                said = [
                    at - began for at, event in list(lines.queue) if list(event.values())[:2] == ["start", "falling"]
                ]
                for video, start in starts.items():
                    delays[video] = min((at - start for at in said if 0 < at - start < 6), default=np.inf)
            watcher.terminate()
            watcher.wait()
        wanted = [delays[video] for video in sorted(self.found or videos)]
        print(
            {Path(video).stem: round(float(delay), 1) for video, delay in delays.items() if delay > MOST_DELAY_SECONDS}
        )
        in_time = [delay for delay in wanted if delay <= MOST_DELAY_SECONDS]
        print(f"{len(in_time)} of {len(wanted)} falls within {MOST_DELAY_SECONDS} s: {np.round(sorted(wanted), 1)}")

    def memory(self):
        """An hour of video in which falls alternate with a minute's stillness, piped as fast as it is taken."""
        pieces = [self._padded(video, 60) for video in list(self.starts)[-6:]]
        joined = self._joined(pieces, "hour")
        sender = subprocess.Popen(
            ffmpeg("-stream_loop", -1, "-i", joined, "-t", 3600, "-c", "copy", "-f", "mpegts", "-"),
            stdout=subprocess.PIPE,
        )
        command = [ZSAR, "watch", "-", "--labels", ",".join(LABELS), "--conceptnet", "none", "--format", "json"]
        watcher = subprocess.Popen(command, stdin=sender.stdout, stdout=subprocess.PIPE)
        process, megabytes = psutil.Process(watcher.pid), {}
        for line in watcher.stdout:
            family = [process, *process.children()]
            if (seconds := json.loads(line)["seconds"]) < 3550:
                megabytes[10 * int(seconds // 600 + 1)] = round(sum(each.memory_info().rss for each in family) / 1e6)
        print(f"megabytes by minute: {megabytes}")

    def _reel(self, videos, name):
        """The clips end to end after a lead-in, and when each one's fall starts."""
        pieces = [self._padded(None, 0), *(self._padded(video, HOLD_SECONDS) for video in videos)]
        ends = np.cumsum([duration_of(piece) for piece in pieces])
        return self._joined(pieces, name), {v: end + self.starts[v] for v, end in zip(videos, ends, strict=False)}

    def _padded(self, video, hold_seconds):
        source = ["-i", video] if video else ["-f", "lavfi", "-i", "color=black:duration=4"]
        padding = f"tpad=stop_mode=clone:stop_duration={hold_seconds},tpad=stop_duration={GAP_SECONDS}"
        path = self.scratch / f"{Path(video or 'black').stem}-{hold_seconds}.mp4"
        if not path.exists():
            filters = f"scale=640:480,setsar=1,fps=30,{padding}"
            subprocess.run(ffmpeg(*source, "-vf", filters, "-g", 30, "-preset", "ultrafast", path), check=True)
        return path

    def _joined(self, pieces, name):
        (listing := self.scratch / f"{name}.txt").write_text("".join(f"file {piece.name}\n" for piece in pieces))
        subprocess.run(
            ffmpeg("-f", "concat", "-i", listing, "-c", "copy", path := listing.with_suffix(".mp4")), check=True
        )
        return path


def cpu_seconds(process):
    own = psutil.Process(process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in [own, *own.children()])


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        tables = Tables(sys.argv[1], folder)
        for name in sys.argv[2:] or ("files", "rtsp", "memory"):
            getattr(tables, name)()
