"""The peer: a minimal X-CLIP B/32 script. Usage: xclip.py LABELS_FILE VIDEO...; prints each video's best label.

It uses transformers in float32 on 8 evenly spaced frames, and encodes the label texts once.
"""

import sys
from pathlib import Path

import av
import numpy as np
import torch
from transformers import AutoImageProcessor, AutoTokenizer, XCLIPModel

MODEL = "microsoft/xclip-base-patch32"
FRAMES = 8


def read_frames(video):
    with av.open(video) as container:
        frames = list(container.decode(video=0))
        chosen = ((np.arange(FRAMES) + 0.5) * len(frames) / FRAMES).astype(int)
        return [frames[index].to_image() for index in chosen]


@torch.inference_mode()
def prepare(labels_file):
    """The model, and a function from a video to its best label."""
    labels = Path(labels_file).read_text().splitlines()
    model, processor = XCLIPModel.from_pretrained(MODEL).eval(), AutoImageProcessor.from_pretrained(MODEL)
    text = AutoTokenizer.from_pretrained(MODEL)(labels, padding=True, return_tensors="pt")
    # X-CLIP adapts the texts to each video after its text tower, so only that tower's output can be reused.
    encoded = model.text_model(**text)
    model.text_model.forward = lambda *arguments, **options: encoded

    @torch.inference_mode()
    def best_label(video):
        pixels = processor(read_frames(video), return_tensors="pt").pixel_values.reshape(1, FRAMES, 3, 224, 224)
        return labels[model(pixel_values=pixels, **text).logits_per_video.argmax()]

    return model, best_label


if __name__ == "__main__":
    _, best_label = prepare(sys.argv[1])
    print(*map(best_label, sys.argv[2:]), sep="\n")
