"""Generated inputs for the benchmarks."""

import gzip
import itertools
import random
from fractions import Fraction

import av

from timing import DEMO_CLIP

RATE = 25
LOOP_SECONDS = 10
# About a tenth of the official dump's edges join two English terms, and about a quarter lead to a web address.
OTHER_LANGUAGES = ["fr", "fr", "de", "it", "es", "ru", "ja", "pt", "nl", "zh", "la", "fi"]
RELATIONS = ["Antonym", "DerivedFrom", "ExternalURL", "ExternalURL", "FormOf", "IsA", "RelatedTo", "Synonym"]


def long_video(path, seconds, size=(320, 240)):
    """The demo clip over and over, as H.264 with x264's default key frame interval."""
    with av.open(DEMO_CLIP) as source, av.open(loop := path.with_suffix(".loop.mp4"), "w") as output:
        options = {"preset": "superfast", "sc_threshold": "0"}
        stream = output.add_stream("libx264", RATE, options, width=size[0], height=size[1])
        for frame in itertools.islice(source.decode(video=0), int(RATE * min(seconds, LOOP_SECONDS))):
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
