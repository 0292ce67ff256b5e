"""An image with its boxes, the inferred graph and the best triples."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from zsar.hoi.annotations import Box, Interaction
from zsar.hoi.detector import PERSON, Detection
from zsar.hoi.stills import Still
from zsar_base.figures import figure_file
from zsar_base.files import PathLike

_FAINTEST = 0.3


def draw_scene(
    still: Still, detections: Sequence[Detection], adjacency: np.ndarray, triples: Sequence[Interaction], out: PathLike
) -> None:
    """Lines are the graph's links from people, wider where stronger. Faint links and triples are left out."""
    from matplotlib.patches import Rectangle

    picture = still.picture()
    with figure_file(out, 9, min(max(9 * picture.height / picture.width, 2), 18)) as figure:
        axes = figure.add_subplot()
        axes.imshow(picture)
        axes.set_axis_off()
        for node, detection in enumerate(detections):
            (left, top, right, bottom), colour = detection.box, "#22d3ee" if detection.label == PERSON else "#fbbf24"
            axes.add_patch(
                Rectangle((left, top), right - left, bottom - top, fill=False, edgecolor=colour, linewidth=1.5)
            )
            axes.text(left, top, detection.label, va="bottom", size=8, bbox={"color": colour, "pad": 1})
            for other, strength in enumerate(adjacency[node]):
                if detection.label == PERSON and other != node and strength > _FAINTEST:
                    ends = np.stack([_centre(detection.box), _centre(detections[other].box)])
                    axes.plot(*ends.T, "o-", color="#f43f5e", linewidth=4 * strength, alpha=0.8)
        captions = defaultdict(list)
        for triple in triples:
            if triple.score > _FAINTEST:
                words = [triple.verb.removesuffix(" obj").removesuffix(" instr"), triple.object, f"{triple.score:.2f}"]
                captions[triple.person_box].append(" ".join(filter(None, words)))
        for box, lines in captions.items():
            backing = {"color": "white", "alpha": 0.85, "pad": 2}
            axes.text(_centre(box)[0], box[3], "\n".join(lines), ha="center", va="bottom", size=9, bbox=backing)


def _centre(box: Box) -> np.ndarray:
    return np.reshape(box, (2, 2)).mean(axis=0)
