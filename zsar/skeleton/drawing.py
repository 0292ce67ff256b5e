"""Pictures of the parts, and of what a layer has learnt, on the body."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from zsar.skeleton.agcn import AdaptiveBlock
from zsar.skeleton.feed import check_layout
from zsar.skeleton.layouts import Layout, load_layout
from zsar.skeleton.model import SkeletonModel, as_model
from zsar.skeleton.pbgcn import PartBlock
from zsar.skeleton.preprocessing import for_default
from zsar.skeleton.readers import read_clip
from zsar.skeleton.videos import ClipSource
from zsar_base.devices import computing
from zsar_base.errors import UsageError
from zsar_base.figures import figure_file
from zsar_base.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUBSETS = ("self", "from parent", "from children")
_EDGES_DRAWN = 20
_PANEL_INCHES = (3.2, 4.4)


def draw_parts(
    layout: Layout | PathLike, out: PathLike, *, parts: int | None = None, clip: ClipSource | None = None
) -> None:
    """Draw PB-GCN's parts on the body, one panel each.

    Args:
        layout: A built-in layout's name, a JSON file or a `Layout`.
        out: A .png, .svg or .pdf file.
        parts: Into how many parts the body is divided. By default 4.
        clip: A clip to take the pose from.

    Example:
        >>> skeleton.draw_parts("coco17", "parts.png")
    """
    layout = load_layout(layout)
    division, pose = layout.divided(parts), _pose(layout, clip)
    with figure_file(out, _PANEL_INCHES[0] * len(division), _PANEL_INCHES[1]) as figure:
        panels = figure.subplots(1, len(division), squeeze=False)[0]
        for number, (axes, (name, joints)) in enumerate(zip(panels, division.items(), strict=True)):
            _draw_body(axes, layout, pose, name)
            for bone in layout.bones:
                if set(bone) <= set(joints):
                    axes.plot(*pose[list(bone)].T, color=f"C{number}", linewidth=4)
            axes.scatter(*pose[joints].T, color=f"C{number}", zorder=3)


def draw_graphs(
    model: SkeletonModel | PathLike,
    out: PathLike,
    *,
    layer: int = 1,
    clip: ClipSource | None = None,
    stream: str | None = None,
) -> None:
    """A layer's strongest learned edges, red where positive and blue where negative; rings are self-loops.

    For AGCN, `clip` adds that clip's own graphs. For PB-GCN, the panels are the parts under their learned masks.

    Args:
        model: A `SkeletonModel`, or its folder.
        out: A .png, .svg or .pdf file.
        layer: Counting from 1.
        clip: A clip to take the pose from.
        stream: "joint" or "bone", for AGCN.

    Example:
        >>> skeleton.draw_graphs("pose-model", "graphs.png", layer=2)  # doctest: +SKIP
    """
    model = as_model(model)
    layout, stream = model.feed.layout, stream or next(iter(model.networks))
    if stream not in model.networks:
        raise UsageError(f"the model has no stream {stream!r}; it has {', '.join(model.networks)}")
    blocks = list(model.networks[stream].blocks)  # type: ignore[arg-type]
    if not 1 <= layer <= len(blocks):
        raise UsageError(f"the model has layers 1 to {len(blocks)}, not {layer}")
    rows, pose = _graphs(model, stream, blocks[layer - 1], clip), _pose(layout, clip)
    with figure_file(out, _PANEL_INCHES[0] * len(rows[0]), _PANEL_INCHES[1] * len(rows)) as figure:
        figure.suptitle(f"{model.feed.recipe.model}, {stream}, layer {layer}")
        for panels, row in zip(figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True):
            for axes, (title, graph) in zip(panels, row.items(), strict=True):
                _draw_body(axes, layout, pose, title)
                _draw_edges(axes, pose, graph.cpu().numpy())


@computing()
@torch.inference_mode()
def _graphs(
    model: SkeletonModel, stream: str, block: AdaptiveBlock | PartBlock, clip: ClipSource | None
) -> list[dict[str, torch.Tensor]]:
    if isinstance(block, PartBlock):
        parts = ["all parts"] if block.graphs.shared else model.feed.layout.divided(model.feed.recipe.parts)
        return [dict(zip(["self", *parts], block.graphs(), strict=True))]
    layer = block.layer
    kinds = {"fixed": layer.shared_graph()} if layer.learned is None else {"learned": layer.learned.detach()}
    if clip is not None and layer.embedding:
        inputs: list[torch.Tensor] = []
        with layer.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0])):
            model.networks[stream](model.batch([model.feed.prepare(read_clip(clip))], stream))
        kinds["this clip"] = layer.sample_graph(inputs[0])[0]
    return [
        {f"{kind}: {subset}": graph for subset, graph in zip(_SUBSETS, graphs, strict=True)}
        for kind, graphs in kinds.items()
    ]


def _pose(layout: Layout, source: ClipSource | None) -> np.ndarray:
    """[joints, 2], upright. Without a clip, a stick figure laid out from the bones alone."""
    if source is None:
        import networkx

        places = networkx.kamada_kawai_layout(networkx.Graph(layout.bones))
        points = np.array([places[joint] for joint in range(len(layout.joints))])
    else:
        clip = read_clip(source)
        check_layout(clip, layout)
        points = for_default(clip.points, layout, 1)[0, 0]
    points = points - points.mean(axis=0)
    flat = points @ np.linalg.svd(points, full_matrices=False)[2][1::-1].T
    # The references run from the shoulders to the hips.
    return flat if flat[layout.references[0], 1] >= flat[layout.references[-1], 1] else -flat


def _draw_body(axes: "Axes", layout: Layout, pose: np.ndarray, title: str) -> None:
    for bone in layout.bones:
        axes.plot(*pose[list(bone)].T, color="0.8", linewidth=2, marker="o", markersize=4, zorder=1)
    axes.set(title=title, aspect="equal")
    axes.margins(0.15, 0.05)
    axes.set_axis_off()


def _draw_edges(axes: "Axes", pose: np.ndarray, graph: np.ndarray) -> None:
    strengths = np.abs(graph) / max(np.abs(graph).max(), 1e-12)
    for sender, receiver in zip(
        *np.unravel_index(np.argsort(-strengths, axis=None)[:_EDGES_DRAWN], graph.shape), strict=True
    ):
        strength, colour = float(strengths[sender, receiver]), "#dc2626" if graph[sender, receiver] > 0 else "#2563eb"
        if strength and sender == receiver:
            axes.scatter(pose[sender, 0], pose[sender, 1], s=200 * strength, facecolor="none", edgecolor=colour)
        elif strength:
            arrow = {
                "arrowstyle": "->",
                "connectionstyle": "arc3,rad=0.2",
                "color": colour,
                "linewidth": 2.5 * strength,
            }
            axes.annotate("", pose[receiver], pose[sender], arrowprops=arrow | {"alpha": 0.3 + 0.6 * strength})
