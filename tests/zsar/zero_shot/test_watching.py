import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import media
import zsar
from processes import finish, start
from rtsp import PASSWORD, RtspServer
from toys import Colours
from video.live.pacing import Pace
from zsar.zero_shot.events import Switches
from zsar.zero_shot.smoothing import best_paths
from zsar_base.cache import FILE_NAME
from zsar_base.files import home

RED, BLUE = media.flat(media.RED), media.flat(media.BLUE)
FLOOD = [RED] * 60 + [BLUE] * 60 + [RED] * 60
SWIM = [("start", 2), ("end", 4)]


class Water(Colours):
    digest = "water"

    def encode(self, views):
        return super().encode(views) * (0, 0, 1)


def watch(source, scorer=None, **options):
    return zsar.watch(source, ["swimming"], engine=zsar.Engine([scorer or Water()]), **options)


def times(events):
    return [(each.event, round(each.seconds, 1)) for each in events]


@pytest.fixture(scope="module")
def flood(tmp_path_factory):
    """MPEG-TS, whose clock starts late."""
    return media.write(tmp_path_factory.mktemp("flood") / "a.ts", FLOOD, ticks=range(900, 1080), options={"g": "15"})


@contextmanager
def piped(content):
    reader, writer = os.pipe()

    def send():
        with os.fdopen(writer, "wb") as pipe, suppress(BrokenPipeError):
            pipe.write(content)

    threading.Thread(target=send).start()
    with os.fdopen(reader, "rb") as pipe:
        yield pipe


@contextmanager
def serving(answer):
    """Yields an address with a password, and the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            with suppress(ConnectionError):
                answer(self)

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/live.m3u8?key={PASSWORD}", asked
        finally:
            server.shutdown()


def hear_ctrl_c():
    """A background job ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def cached_rows():
    with closing(sqlite3.connect(home() / FILE_NAME)) as database:
        return database.execute("SELECT count(*) FROM entries WHERE kind NOT IN ('text', 'digest')").fetchone()


def reply(request, body=b"", status=200, **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    request.wfile.write(body)


def test_labels_start_and_end_on_their_own_and_no_frame_is_cached(cli, joined):
    labels = ["a cartoon rabbit", "talking in a car", "a man in a car"]
    zsar.Classifier(labels)
    before = cached_rows()
    events = list(map(json.loads, cli("watch", joined, "--labels", ",".join(labels)).out.splitlines()))
    spans = {label: [round(each["seconds"]) for each in events if each["label"] == label] for label in labels}
    assert spans == dict(zip(labels, [[4, 6], [0, 2, 8, 10], [0, 2, 8, 10]], strict=True))
    assert all(list(each) == ["event", "label", "seconds", "score"] and each["score"] > 0.4 for each in events)
    assert cached_rows() == before


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.h264"])
def test_a_pipe_gives_what_its_file_does(tmp_path, name):
    path = media.write(tmp_path / name, FLOOD)
    with piped(path.read_bytes()) as pipe:
        assert times(watch(pipe)) == times(watch(path)) == SWIM


def test_a_higher_threshold_says_less(flood):
    assert times(watch(flood, threshold=0.999)) == []
    with pytest.raises(zsar.UsageError, match="probability"):
        watch(flood, threshold=40)


def test_a_growing_file_is_followed_and_so_is_its_successor(flood, tmp_path):
    content, path = flood.read_bytes(), tmp_path / "growing.ts"
    path.write_bytes(content[: len(content) * 2 // 3])
    with closing(watch(path, follow=True)) as events:
        assert times(islice(events, 1)) == SWIM[:1]
        with path.open("ab") as file:
            file.write(content[len(content) * 2 // 3 :])
        assert times(islice(events, 1)) == SWIM[1:]
        shutil.copy(flood, tmp_path / "next").replace(path)
        assert (again := next(events)).event == "start" and again.seconds > 8
    with pytest.raises(zsar.ZsarError, match="only once it is whole"):
        next(watch(media.write(tmp_path / "a.mp4", FLOOD), follow=True))


def test_a_stream_is_reconnected_and_a_recording_ends(flood, caplog):
    content = flood.read_bytes()
    with serving(partial(reply, body=content)) as (address, asked), closing(watch(address)) as events:
        first, second = times(islice(events, 2)), times(islice(events, 2))
    assert first == SWIM and second[0][1] > 8 and len(asked) >= 2
    assert "waiting for it to come back" in caplog.text and PASSWORD not in caplog.text
    with serving(partial(reply, body=content, Content_Length=len(content))) as (address, _):
        assert times(watch(address)) == SWIM


def test_a_cameras_jpegs_are_timed_by_their_arrival():
    def camera(request):
        reply(request, Content_Type="multipart/x-mixed-replace; boundary=frame")
        for pixels in [RED] * 15 + [BLUE] * 100:
            Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
            time.sleep(0.2)

    with serving(camera) as (address, _), closing(watch(address)) as events:
        assert next(events).seconds > 1.5  # at the 25 frames a second that FFmpeg assumes, it would be 0.6


@pytest.mark.parametrize("kind", ["redirect", "playlist", "refusal", "page"])
def test_no_other_address_is_reached_and_no_password_is_shown(flood, kind):
    with serving(partial(reply, body=flood.read_bytes())) as (other, asked):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{other.split('?')[0]}.ts\n#EXT-X-ENDLIST\n".encode()
        answer = {
            "redirect": partial(reply, status=302, Location=other),
            "playlist": partial(reply, body=playlist, Content_Type="application/vnd.apple.mpegurl"),
            "refusal": partial(reply, status=401),
            "page": partial(reply, body=b"<html>Log in</html>"),
        }[kind]
        with serving(answer) as (address, _), pytest.raises(zsar.ZsarError, match=r"^the stream: ") as caught:
            next(watch(address))
        with piped(playlist) as pipe, pytest.raises(zsar.ZsarError, match="playlist"):
            next(watch(pipe))
    assert PASSWORD not in str(caught.value) and not asked


def test_a_mistyped_command_shows_no_password(cli):
    address = f"://me:{PASSWORD}@127.0.0.1/live"
    for words in (["--labels", "falling", "waving", f"rtsp{address}"], [f"rtmp{address}", "--labels", "cooking"]):
        assert PASSWORD not in cli("watch", *words, status=2).err


def test_a_slow_machine_drops_frames_until_it_has_caught_up():
    pace, dropped, late = Pace(), [], 0
    for _ in range(1000):
        worked = 0.001 if pace.drops_frames else 0.08
        late += worked - 0.04
        pace.update(read_seconds=0, worked_seconds=worked, played_seconds=0.04, is_key=False)
        dropped.append(pace.drops_frames)
        assert late < 1.6
    assert 0.45 < np.mean(dropped) < 0.55 and np.diff(dropped).sum() < 30


@pytest.mark.slow
def test_a_slow_scorer_loses_frames_of_a_pipe_and_none_of_a_file(tmp_path, caplog):
    flashes = [media.flat(colour, 1280, 720) for colour in (media.RED, media.BLUE)]
    path = media.write(tmp_path / "a.ts", flashes * 12, ticks=range(0, 360, 15))
    of_file, of_pipe = Water(1), Water(1)
    list(watch(path, of_file))
    with piped(path.read_bytes()) as pipe:
        list(watch(pipe, of_pipe))
    assert of_pipe.frames < 0.9 * of_file.frames and "frames are dropped" in caplog.text


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=30))
def test_deciding_at_once_gives_the_best_path(evidence):
    evidence = np.array(evidence) + np.random.default_rng(0).normal(0, 1e-6, len(evidence))
    switches, said = Switches(1), []
    for step, nats in enumerate(evidence):
        said += switches.step(np.array([step]), np.ones(1), np.array([nats]), 1.5)
    said += switches.finish(len(evidence))
    best = best_paths(np.column_stack([0 * evidence, evidence])[:, None], np.full(len(evidence), 1.5))[:, 0]
    assert [each.seconds for each in said] == np.flatnonzero(np.diff([0, *best, 0])).tolist()


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_events_are_printed_at_once_and_ctrl_c_ends_them(footage, tmp_path):
    rabbit = [
        np.asarray(picture.resize((320, 180))) for _, picture in media.pictures_at(footage / "bigbuckbunny.mp4", [60])
    ]
    watcher = start("watch", "-", "--labels", "a cartoon rabbit", stdin=subprocess.PIPE, preexec_fn=hear_ctrl_c)
    watcher.stdin.buffer.write(media.write(tmp_path / "a.ts", rabbit * 240).read_bytes())
    watcher.stdin.flush()
    assert json.loads(watcher.stdout.readline())["event"] == "start"
    watcher.send_signal(signal.SIGINT)
    watcher.wait(60)
    out, messages = finish(watcher, status=130)
    assert json.loads(out)["event"] == "end" and messages[-1] == "Interrupted."


@pytest.mark.skipif(not (shutil.which("mediamtx") and shutil.which("ffmpeg")), reason="needs MediaMTX and ffmpeg")
@pytest.mark.slow
def test_it_carries_on_after_an_rtsp_server_is_restarted(tmp_path, caplog):
    blue = media.write(tmp_path / "a.mp4", [BLUE] * 60, options={"g": "15", "bf": "0"})
    with RtspServer(tmp_path) as server:
        server.publish(blue, loop=True)
        time.sleep(2)
        with closing(watch(server.address)) as events:
            assert next(events).event == "start"
            server.restart()
            server.publish(blue, loop=True)
            assert [each.event for each in islice(events, 2)] == ["end", "start"]
        with pytest.raises(zsar.ZsarError, match="401") as caught:
            next(watch(server.address.replace(PASSWORD, f"not-{PASSWORD}")))
    assert PASSWORD not in caplog.text + str(caught.value)
