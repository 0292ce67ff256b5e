"""Default `zsar classify` beside X-CLIP B/32 on the same clips: whole processes, decoding included.

No video is in the cache. Both sides' models are already downloaded and compiled; the labels are new to both.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import pandas

from kg.label_files import read_labels
from timing import DEMO_CLIP, ZSAR, machine, scratch_home, timed
from zsar import read_dataset
from zsar_base.figures import figure_file
from zsar_base.words import plain_words

HERE = Path(__file__).parent
PEERS = {"X-CLIP B/32": HERE / "xclip.py", "X-CLIP B/32, int8": HERE / "xclip_int8.py"}


def labelled_clips(folder, scratch):
    """The clips, their labels and a file of all labels. A sample of UCF101 is ranked among all 101 names."""
    dataset = read_dataset(folder)
    ucf101 = read_labels(HERE / "ucf101.txt")
    labels = Path(scratch, f"{folder.name}.txt")
    labels.write_text("\n".join(map(plain_words, ucf101 if set(dataset.classes) <= set(ucf101) else dataset.classes)))
    return [e.video for e in dataset.examples], [plain_words(e.label) for e in dataset.examples], labels


def run_zsar(videos, labels, home, *options):
    run = timed(ZSAR, "classify", *videos, "--labels-file", labels, "--top", 1, "--format", "json", *options, home=home)
    return run, [item["predictions"][0]["label"] for item in json.loads(run.output)]


def run_peer(script, videos, labels, home):
    run = timed(sys.executable, script, labels, *videos, home=home)
    return run, run.output.splitlines()


def plot(totals, path):
    with figure_file(path, 6, 3.6) as figure:
        axes = figure.add_subplot(xlabel="clips a second, whole process", ylabel="top-1 accuracy, %")
        ours = totals[~totals.model.isin(PEERS)].sort_values("clips_per_second")
        axes.plot(ours.clips_per_second, ours.accuracy, "o-", label="zsar, by --effort")
        for peer in totals[totals.model.isin(PEERS)].itertuples():
            axes.plot(peer.clips_per_second, peer.accuracy, "s", label=peer.model)
        for row in ours.itertuples():
            axes.annotate(
                row.model.split()[-1],
                (row.clips_per_second, row.accuracy),
                (0, 6),
                textcoords="offset points",
                ha="center",
            )
        axes.margins(0.12, 0.2)
        axes.set_xlim(left=0)
        axes.legend(loc="lower right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path, help="folders with one sub-folder per class")
    parser.add_argument("--samples", type=Path, help="a folder that holds ucf101_clips and jhmdb")
    parser.add_argument("--efforts", nargs="*", default=[], help="other settings of --effort to time")
    parser.add_argument("--plot", help="a picture of speed against accuracy")
    arguments = parser.parse_args()
    samples = [arguments.samples / name for name in ("ucf101_clips", "jhmdb")] if arguments.samples else []
    if not (datasets := arguments.datasets or [folder for folder in samples if folder.is_dir()]):
        sys.exit("No clips to time. Give a data set: make bench DATA=folder")

    rows = []
    with tempfile.TemporaryDirectory() as scratch, scratch_home() as warm:
        (warm_up := Path(scratch, "labels.txt")).write_text("sleeping\nreading")
        run_zsar([DEMO_CLIP], warm_up, warm, "--effort", "full")  # so that every network is compiled
        for script in PEERS.values():
            run_peer(script, [DEMO_CLIP], warm_up, warm)
        for folder in datasets:
            videos, truth, labels = labelled_clips(folder, scratch)
            runs = {name: run_peer(script, videos, labels, warm) for name, script in PEERS.items()}
            for effort in (None, *arguments.efforts):
                home = shutil.copytree(warm, Path(scratch, "copy"), symlinks=True)
                runs[f"zsar {effort or 'default'}"] = run_zsar(
                    videos, labels, home, *(["--effort", effort] if effort else [])
                )
                shutil.rmtree(home)
            for name, (run, answers) in runs.items():
                right = sum(answer == label for answer, label in zip(answers, truth, strict=True))
                rows.append(
                    {"data": folder.name, "model": name, "clips": len(videos), "right": right, "seconds": run.seconds}
                )
    table = pandas.DataFrame(rows)
    table = pandas.concat([table, table.groupby("model", as_index=False, sort=False).sum().assign(data="all")])
    table = table.assign(accuracy=100 * table.right / table.clips, clips_per_second=table.clips / table.seconds)
    print(machine(), table.drop(columns="right").round(1).to_string(index=False), sep="\n")
    *peers, ours = (totals := table[table.data == "all"])[: len(PEERS) + 1].itertuples()
    for peer in peers:
        ratio, lead = peer.seconds / ours.seconds, ours.accuracy - peer.accuracy
        print(f"zsar against {peer.model}: {ratio:.2f} times the throughput, {lead:+.1f} points")
    if arguments.plot:
        plot(totals, arguments.plot)


if __name__ == "__main__":
    main()
