"""What the default's shortcuts cost: `zsar classify` beside float32 on all 16 segments.

Usage: shortcuts.py DATASET, which is a folder or an archive of one.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from peer import labelled_clips, run_zsar

SETTINGS = {"default": [], "float32, all segments": ["--precision", "float32", "--effort", "full"]}

if __name__ == "__main__":
    if not (data := Path(sys.argv[1])).exists():
        sys.exit(f"{data} is absent. Give a data set: make bench DATA=folder")
    with tempfile.TemporaryDirectory() as scratch:
        if data.is_file():
            shutil.unpack_archive(data, data := Path(scratch, "unpacked"), filter="data")
        videos, truth, labels = labelled_clips(data, scratch)
        accuracies = []
        for name, options in SETTINGS.items():
            _, answers = run_zsar(videos, labels, Path(scratch, "home"), *options)
            accuracies.append(100 * sum(map(str.__eq__, answers, truth)) / len(truth))
            print(f"{name}: {accuracies[-1]:.1f}% of {len(truth):,}", flush=True)
    print(f"The shortcuts cost {accuracies[1] - accuracies[0]:.1f} points")
