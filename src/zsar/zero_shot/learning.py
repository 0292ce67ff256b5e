"""Training TS-GCN on a data set, and saving it."""

import time
from dataclasses import dataclass

import numpy as np

from kg.graph import Graph
from zsar.core import checkpoint
from zsar.presets import Preset
from zsar.results import Failure, Tabular
from zsar.zero_shot.dataset import Dataset, read_dataset
from zsar.zero_shot.graphs import Study
from zsar.zero_shot.model import FAMILY, train_model
from zsar.zero_shot.protocols import training_part
from zsar.zero_shot.splits import read_splits
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike


@dataclass(frozen=True)
class Training(Tabular):
    """`losses` holds each epoch's mean cross-entropy, and `graph` the graph's hash."""

    model: str
    videos: int
    classes: int
    objects: int
    graph: str
    seed: int
    losses: list[float]
    seconds: float
    failed: list[Failure]


def train(
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    graph: Graph | PathLike | None = None,
    features: PathLike | None = None,
    splits: PathLike | None = None,
    split: int = 1,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    seed: int = 0,
) -> Training:
    """Train on every class, or on what split number `split` of the file `splits` allows.

    Without `graph`, one is built for the data set's classes. An interrupted run resumes when repeated.
    """
    started = time.monotonic()
    part = dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    if splits is not None:
        listed = read_splits(splits, dataset.classes)
        if not 1 <= split <= len(listed):
            raise UsageError(f"{splits} has splits 1 to {len(listed)}, not {split}")
        part = training_part(dataset, listed[split - 1])
    folder = checkpoint.prepare_folder(out, FAMILY)
    study = Study.of(dataset, graph, features, preset, conceptnet)
    observed = study.observe(part)
    if len(observed.dataset.classes) < 2:
        raise ZsarError(f"{dataset.path}: training needs readable videos of at least two classes")
    nodes = np.array([study.graph.index(name) for name in observed.dataset.classes])
    videos, pipeline = observed.observations, study.pipeline
    text = None if videos.frames is None else pipeline.scorer_text
    model = train_model(
        study.graph, videos, nodes[observed.dataset.targets], pipeline.preset, text=text, seed=seed, folder=folder
    )
    model.scorer = observed.scorer
    model.save(folder)
    return Training(
        model=str(out),
        videos=len(videos),
        classes=len(model.seen),
        objects=len(study.graph.objects),
        graph=study.graph.digest,
        seed=seed,
        losses=model.losses,
        seconds=round(time.monotonic() - started, 1),
        failed=observed.failed,
    )
