"""Loading 2s-AGCN weights saved under the names of the authors' implementation."""

import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from zsar.skeleton.feed import MAX_PEOPLE, Feed
from zsar.skeleton.layouts import Layout, load_layout
from zsar.skeleton.model import SkeletonModel
from zsar.skeleton.network import SkeletonNetwork
from zsar.skeleton.recipes import Recipe, Stream
from zsar_base.errors import UsageError, ZsarError, parsing
from zsar_base.files import PathLike

_SUBSETS = range(3)
# Our names within a block, and theirs.
_RENAMED = {
    "layer.learned": "gcn1.PA",
    "layer.convolution.bn": "gcn1.bn",
    "layer.down.conv": "gcn1.down.0",
    "layer.down.bn": "gcn1.down.1",
    "temporal": "tcn1",
    "skip": "residual",
}


def load_authors_state(network: SkeletonNetwork, state: Mapping[str, Tensor]) -> None:
    """Takes both of their namings. A key that is missing, left over or of the wrong shape is an error."""
    theirs = {_current_name(key): value for key, value in state.items()}

    def take(key: str) -> Tensor:
        if key not in theirs:
            raise ZsarError(f"the weights lack {key}")
        return theirs.pop(key)

    ours = {}
    for key, current in network.state_dict().items():
        match = re.fullmatch(r"blocks\.(\d+)\.(.*)", key)
        block, inner = (f"l{int(match[1]) + 1}.", match[2]) if match else ("", key)
        module, _, kind = inner.rpartition(".")
        if module == "layer.embedding":
            value = torch.cat([take(f"{block}gcn1.conv_{side}.{k}.{kind}") for side in "ab" for k in _SUBSETS])
        elif module == "layer.convolution":
            value = torch.stack([take(f"{block}gcn1.conv_d.{k}.{kind}") for k in _SUBSETS], dim=int(kind == "weight"))
        else:
            prefix = next((prefix for prefix in _RENAMED if inner.startswith(prefix)), "")
            name = block + _RENAMED.get(prefix, "") + inner.removeprefix(prefix)
            value = theirs.pop(name, current) if kind == "num_batches_tracked" else take(name)  # old files lack it
        if value.squeeze().shape != current.squeeze().shape:
            raise ZsarError(f"the weights of {block}{inner} are {list(value.shape)}, not {list(current.shape)}")
        ours[key] = value.reshape(current.shape)
    if theirs:
        raise ZsarError(f"the weights have {len(theirs)} keys that 2s-AGCN does not use, such as {min(theirs)}")
    network.load_state_dict(ours)


def import_agcn(
    *,
    joint: PathLike | None = None,
    bone: PathLike | None = None,
    layout: Layout | PathLike = "ntu25",
    labels: Sequence[str] | None = None,
) -> SkeletonModel:
    """Make a paper-size model from 2s-AGCN weights in the authors' naming.

    Args:
        joint, bone: Each stream's state dict. Either may be left out.
        layout: A built-in layout's name, a JSON file or a `Layout`.
        labels: The classes, in the weights' order. By default NTU's 001, 002 and so on.

    Returns:
        A `SkeletonModel`.

    Example:
        >>> skeleton.import_agcn(joint="ntu_joint.pt").save("ntu-model")  # doctest: +SKIP
    """
    given: dict[Stream, PathLike | None] = {"joint": joint, "bone": bone}
    files = {stream: path for stream, path in given.items() if path is not None}
    if not files:
        raise UsageError("give the weights of the joint stream, the bone stream or both")
    model = None
    for stream, path in files.items():
        with parsing(path, "is not a 2s-AGCN state dict"):
            state = {_current_name(k): v for k, v in torch.load(path, map_location="cpu", weights_only=True).items()}
            names = labels or [f"{number:03}" for number in range(1, len(state["fc.bias"]) + 1)]
        feed = Feed(Recipe("agcn", "paper", streams=tuple(files)), load_layout(layout), MAX_PEOPLE, 3, 1)
        model = model or SkeletonModel.untrained(feed, names)
        try:
            load_authors_state(model.networks[stream], state)  # type: ignore[arg-type]
        except ZsarError as error:
            raise ZsarError(
                f"{path}: does not fit the layout {feed.layout} and {len(names)} labels: {error}"
            ) from error
    assert model
    return model


def _current_name(key: str) -> str:
    return re.sub(r"^l1a\.", "l1.", key.removeprefix("module.")).replace(".conv_res.", ".down.")
