"""The peer with zsar's treatment: its vision tower in int8 on ONNX Runtime, and a video to each core.

Usage: as xclip.py.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

import xclip
from video.encoders.network import Backend, Network
from video.runtime import Runtime
from zsar_base.cores import usable_cores


class Tokens(torch.nn.Module):
    """One video's frames [1, 8, 3, H, W] to their last hidden states."""

    def __init__(self):
        super().__init__()
        self.tower = xclip.XCLIPModel.from_pretrained(xclip.MODEL).vision_model

    def forward(self, video):
        return self.tower(video[0]).last_hidden_state[None]


def main(labels_file, *videos):
    model, best_label = xclip.prepare(labels_file)
    example = np.zeros((xclip.FRAMES, 3, 224, 224), np.float32)
    network = Network("xclip", Tokens, example, Backend("int8", "cpu", Runtime()))

    def vision_tower(pixel_values, **options):
        with torch.inference_mode(False):  # the first call compiles
            states = torch.from_numpy(network(pixel_values.numpy()[None])[0])
        return BaseModelOutputWithPooling(states, model.vision_model.post_layernorm(states[:, 0]))

    model.vision_model.forward = vision_tower
    torch.set_num_threads(1)
    with ThreadPoolExecutor(usable_cores() + 1) as threads:
        print(*threads.map(best_label, videos), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
