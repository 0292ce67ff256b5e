"""What one user waits for: a single clip, first use, a long video, the paper's scorer, and importing ConceptNet.

Usage: latency.py [clip] [long] [googlenet] [rate] [dump] [growth]
"""

import os
import statistics
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np

from inputs import long_video, slide_show, write_dump
from timing import DEMO_CLIP, ZSAR, forget_videos, machine, timed
from zsar_base.cores import usable_cores

XCLIP = (sys.executable, Path(__file__).with_name("xclip.py"))
LABELS = ["cycling", "swimming", "cooking", "dancing", "reading"]
RUNS = 3


def one_clip(scratch):
    def seconds(labels):
        (file := scratch / "labels.txt").write_text("\n".join(labels))
        ours = timed(ZSAR, "classify", DEMO_CLIP, "--labels-file", file, home=scratch / "new home")
        forget_videos(scratch / "new home")
        return ours.seconds, timed(*XCLIP, file, DEMO_CLIP).seconds

    cases = {
        "first use": [seconds(LABELS)],
        "labels used before": [seconds(LABELS) for _ in range(RUNS)],
        "five new labels": [
            seconds([f"{label} {place}" for label in LABELS]) for place in ("indoors", "alone", "fast")
        ],
    }
    for name, runs in cases.items():
        ours, peer = map(statistics.median, zip(*runs, strict=True))
        print(f"One clip, {name}: {ours:.2f} s; X-CLIP script {peer:.2f} s, {peer / ours:.2f} times")


def long(scratch):
    video = long_video(scratch / "long.mp4", 600, size=(1920, 1080))
    timed(ZSAR, "classify", DEMO_CLIP, "--labels", ",".join(LABELS), home=scratch / "home")
    ours = timed(ZSAR, "classify", video, "--labels", ",".join(LABELS), home=scratch / "home").seconds
    started = time.perf_counter()
    with av.open(video) as container:
        container.streams.video[0].thread_type = "AUTO"
        frames = sum(1 for _ in container.decode(video=0))
    whole = time.perf_counter() - started
    print(f"Ten minutes of 1080p: {ours:.1f} s; decoding all {frames} frames {whole:.1f} s, {whole / ours:.1f} times")


def growth(scratch):
    """Ten times the input, or a hundred times the index."""
    labels, home = ["--labels", ",".join(LABELS)], scratch / "home"
    timed(ZSAR, "classify", DEMO_CLIP, *labels, home=home)
    peaks = [
        timed(ZSAR, "timeline", long_video(scratch / "a.mp4", seconds), *labels, "--step", 5, home=home).peak_megabytes
        for seconds in (360, 3600)
    ]
    print("Timeline at --step 5: {:.0f} MB for six minutes, {:.0f} MB for an hour".format(*peaks))
    peak = timed(
        ZSAR, "classify", long_video(scratch / "4k.mp4", 1, size=(3840, 2160)), *labels, home=home
    ).peak_megabytes
    print(f"Classifying 4K: {peak:.0f} MB")
    seconds = []
    for moments in (1000, 100_000):
        (folder := scratch / str(moments)).mkdir()
        for number in range(50):
            slide_show(folder / f"{number}.mkv", seconds=2 * moments // 50)
        seconds.append(
            statistics.median(
                [timed(ZSAR, "search", folder, "cycling", home=home).seconds for _ in range(RUNS + 1)][1:]
            )
        )
    print("A search of 50 videos: {:.2f} s with 1,000 moments, {:.2f} s with 100,000".format(*seconds))


def googlenet(scratch):
    """Random weights take as long as real ones. Both sides start from the same cropped uint8 frames."""
    import torch
    import torchvision

    from zsar import Engine, preset
    from zsar.zero_shot.scoring.built_in import load_scorer

    model = torchvision.models.googlenet(transform_input=True, aux_logits=False, init_weights=False).eval()
    torch.save(model.state_dict(), scratch / "googlenet.pth")
    scorer = load_scorer(str(scratch / "googlenet.pth"), preset(precision="float32", device="cpu"), Engine())
    frames = np.random.default_rng(0).integers(0, 255, (16, 8, 224, 224, 3), np.uint8)
    normalise = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    @torch.inference_mode()
    def eager(batch):
        return model(normalise(torch.from_numpy(batch).permute(0, 3, 1, 2).contiguous() / 255)).softmax(dim=1)

    milliseconds = []
    for score in (lambda batch: scorer.encode(batch[:, None]), eager):
        score(frames[0])
        started = time.perf_counter()
        for batch in frames:
            score(batch)
        milliseconds.append(1000 * (time.perf_counter() - started) / (16 * 8))
    print(
        "GoogLeNet: {:.1f} ms a frame; eager {:.1f} ms, {:.2f} times".format(
            *milliseconds, milliseconds[1] / milliseconds[0]
        )
    )


def rate(scratch):
    """SigLIP's multiplications a second, beside those of a bare int8 product of its largest shape, on every core."""
    from onnx import TensorProto, helper, numpy_helper

    from zsar import Engine, preset
    from zsar.presets import SIGLIP
    from zsar.zero_shot.scoring.built_in import load_scorer

    tokens, width, layers = 196, 768, 12
    in_a_frame = tokens * width * (layers * (12 * width + 2 * tokens) + 3 * width)  # the last: patches and pooling
    os.environ["ZSAR_HOME"] = str(scratch / "home")
    scorer, random = load_scorer(SIGLIP, preset(device="cpu"), Engine()), np.random.default_rng(0)
    import onnxruntime

    product = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, (tokens, width))],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        [numpy_helper.from_array(random.integers(-64, 64, (width, 4 * width), np.int8), "w")],
    )
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
    model = helper.make_model_gen_version(product, opset_imports=[helper.make_opsetid("", 20)])
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    frames, x = random.integers(0, 255, (32, 224, 224, 3), np.uint8), random.integers(0, 255, (tokens, width), np.uint8)

    def products():
        with ThreadPoolExecutor(usable_cores()) as threads:
            list(threads.map(lambda _: session.run(None, {"x": x})[0].size, range(1000)))

    jobs = {lambda: scorer.encode(frames[:, None]): len(frames) * in_a_frame, products: 1000 * tokens * 4 * width**2}
    rounds = [[count / timeit.timeit(job, number=1) / 1e9 for job, count in jobs.items()] for _ in range(RUNS + 1)]
    ours, bare = np.median(rounds[1:], axis=0)
    print(f"SigLIP: {ours:.0f} GMAC a second; a bare int8 product {bare:.0f}, so {ours / bare:.0%} of it")


def dump(scratch):
    for lines in (600_000, 6_000_000):
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with ProcessPoolExecutor(1) as helper:
            path = helper.submit(write_dump, scratch / f"{lines}.csv.gz", lines).result()
        ours, floor = (
            timed(ZSAR, "kg", "import", path, home=scratch / f"home{lines}"),
            timed("sh", "-c", 'gzip -dc "$0" | wc -l', path),
        )
        print(
            f"Importing {lines:,} lines: {ours.seconds:.1f} s and {ours.peak_megabytes:.0f} MB; "
            f"gzip -dc | wc -l {floor.seconds:.1f} s, so {ours.seconds / floor.seconds:.1f} times as long"
        )


if __name__ == "__main__":
    print(machine())
    parts = {"clip": one_clip, "dump": dump, "growth": growth, "long": long, "googlenet": googlenet, "rate": rate}
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            parts[part](Path(folder))
