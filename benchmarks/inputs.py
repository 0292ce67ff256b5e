"""Generated inputs for the benchmarks and the tests."""

import gzip
import itertools
import random
from fractions import Fraction

import av
import numpy as np

from timing import DEMO_CLIP

RATE = 25
LOOP_SECONDS = 10
# About a tenth of the official dump's edges join two English terms, and about a quarter lead to a web address.
OTHER_LANGUAGES = ["fr", "fr", "de", "it", "es", "ru", "ja", "pt", "nl", "zh", "la", "fi"]
RELATIONS = ["Antonym", "DerivedFrom", "ExternalURL", "ExternalURL", "FormOf", "IsA", "RelatedTo", "Synonym"]


def long_video(path, seconds, size=(320, 240), clip=DEMO_CLIP):
    """A clip of at least ten seconds, over and over, as H.264 with x264's default key frame interval."""
    with av.open(clip) as source, av.open(loop := path.with_suffix(".loop.mp4"), "w") as output:
        options = {"preset": "superfast", "sc_threshold": "0"}
        stream = output.add_stream("libx264", RATE, options, width=size[0], height=size[1])
        for number, frame in enumerate(
            itertools.islice(source.decode(video=0), int(RATE * min(seconds, LOOP_SECONDS)))
        ):
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    with av.open(loop) as template, av.open(path, "w") as output:
        stream = output.add_stream_from_template(template.streams.video[0])
        for start in range(0, int(seconds), LOOP_SECONDS):
            with av.open(loop) as source:
                for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                    shift = int(Fraction(start) / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
    loop.unlink()
    return path


def slide_show(path, seconds):
    """One frame that stays on screen, so that a very long video is quick to index."""
    with av.open(DEMO_CLIP) as source, av.open(path, "w") as output:
        stream = output.add_stream("mjpeg", Fraction(1, seconds), width=320, height=240, pix_fmt="yuvj420p")
        output.mux(stream.encode(av.VideoFrame.from_image(next(source.decode(video=0)).to_image())) + stream.encode())


def write_dump(path, lines):
    """Lines of the official dump's length and mix of languages, grouped by relation, over invented terms."""
    draw = random.Random(0)
    terms = ["".join(draw.choices("etaoinshrdlucmfw", k=draw.randint(4, 12))) for _ in range(lines // 10)]
    with gzip.open(path, "wt", compresslevel=1) as file:
        for relation in RELATIONS:
            count = lines // len(RELATIONS)
            languages = draw.choices(["en"] * 2 + OTHER_LANGUAGES, k=count)
            for (language, term), other in zip(
                sorted(zip(languages, draw.choices(terms, k=count), strict=True)),
                draw.choices(terms, k=count),
                strict=True,
            ):
                start = f"/c/{language}/{term}/n"
                end = (
                    f"http://{language}.wiktionary.org/wiki/{other}"
                    if relation == "ExternalURL"
                    else f"/c/{language}/{other}"
                )
                file.write(
                    f'/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{{"dataset": '
                    '"/d/wiktionary/en", '
                    '"license": "cc:by-sa/4.0", "sources": [{"contributor": "/s/resource/wiktionary/en", '
                    '"process": "/s/process/wikiparsec/2"}], "weight": 1.0}\n'
                )
    return path


def feature_line(head, size, hot):
    return " ".join([*map(str, head), *(f"{n + 1}:{int(n // 10 == hot)}" for n in range(size))])


def write_cad120(folder, videos):
    """Two subjects, whose features give the labels away. Object 2 is always stationary."""
    random = np.random.default_rng(0)
    for name in ("segments_svm_format", "features_binary_svm_format"):
        (folder / name).mkdir(parents=True)
    (folder / "videos.tsv").write_text("video_id\tsubject\n" + "".join(f"{n}\t{n % 2}\n" for n in range(videos)))
    for video in (f"{n:010}" for n in range(videos)):
        files = {}
        for segment, activity in enumerate(random.permutation([1, 2, 9]), 1):
            affordance = {1: 3, 2: 1, 9: 2}[activity]
            files[f"{video}_{segment}"] = [
                *([(2, 2), 180, 2], [(affordance, 1), 180, affordance], [(activity, 1), 630, activity]),
                *([(affordance, 2, 1, 2), 200, 0], [(2, affordance, 2, 1), 200, 1]),
                *([(affordance, activity, 1), 400, activity], [(2, activity, 2), 400, 0]),
            ]
        files |= {f"{video}_{s - 1}_{s}": [[(1, 1, 1), 40, 3], [(2, 2, 2), 40, 0], [(1, 1, 1), 160, 0]] for s in (2, 3)}
        (folder / f"segments_svm_format/{video}.txt").write_text(
            "3 2\n" + "".join(f"/path/{name}.txt\n" for name in files)
        )
        for name, lines in (files | {f"{video}_4": []}).items():
            (folder / f"features_binary_svm_format/{name}.txt").write_text(
                "\n".join(["0", *(feature_line(*line) for line in lines)])
            )
    return folder
