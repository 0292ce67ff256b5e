"""Training TS-GCN on a data set, and saving it."""

import time
from dataclasses import dataclass

import numpy as np

from kg.graph import Graph
from zsar.core import checkpoint
from zsar.engine import Engine
from zsar.presets import Preset
from zsar.results import Trained
from zsar.zero_shot.data.dataset import Dataset, as_dataset
from zsar.zero_shot.data.splits import Split, read_splits
from zsar.zero_shot.data.study import Study, panel_for
from zsar.zero_shot.evaluation.protocols import training_part
from zsar.zero_shot.tsgcn.fitting import train_model
from zsar.zero_shot.tsgcn.model import FAMILY, Model
from zsar_base.errors import UsageError, ZsarError
from zsar_base.files import PathLike


@dataclass(frozen=True)
class Training(Trained[Model]):
    """`losses` holds each epoch's mean cross-entropy, and `graph` the graph's hash."""

    videos: int
    classes: int
    objects: int
    graph: str
    seed: int
    losses: list[float]


def train(
    dataset: Dataset | PathLike,
    out: PathLike | None = None,
    *,
    graph: Graph | PathLike | None = None,
    features: PathLike | None = None,
    splits: PathLike | None = None,
    split: int = 1,
    preset: str | Preset | None = None,
    conceptnet: PathLike = "stored",
    seed: int = 0,
    engine: Engine | None = None,
) -> Training:
    """Train TS-GCN. The model can then rank labels that it never saw.

    Args:
        dataset: A data set's folder or table, or what `read_dataset` returned.
        out: A folder to save the model in. With one, an interrupted run resumes when repeated.
        graph: A `Graph` or its file. By default one is built for the data set's classes.
        features: A folder of matrices, to use instead of scoring the videos.
        splits: A file of splits. By default every class is trained on, in the training part if there are parts.
        split: Which of those splits, counting from 1.
        preset: By default the one that the graph was built with.
        conceptnet: Where a new graph's links come from, as for `build_graph`.
        seed: Equal seeds give equal models.
        engine: An `Engine` to use instead of the shared one.

    Returns:
        The `model`, its `losses` by epoch, what it was trained on, and the files that `failed`.

    Example:
        >>> model = zsar.train("my-videos").model
        >>> zsar.classify("clip.mp4", "cycling, swimming", model=model)[0].predictions[0].label
        'cycling'
    """
    started = time.monotonic()
    part = dataset = as_dataset(dataset)
    if splits is not None:
        listed = read_splits(splits, dataset.classes)
        if not 1 <= split <= len(listed):
            raise UsageError(f"{splits} has splits 1 to {len(listed)}, not {split}")
        part = training_part(dataset, listed[split - 1])
    elif dataset.tested_part:
        part = training_part(dataset, Split(dataset.classes, []))
    elif all(example.part == "test" for example in dataset.examples):
        raise ZsarError(f"{dataset.path}: lists only test videos; to train on them anyway, drop its split column")
    folder = None if out is None else checkpoint.prepare_folder(out, FAMILY)
    study = Study(dataset, graph, features, preset, conceptnet, engine)
    observed = study.observe(part)
    if len(observed.dataset.classes) < 2:
        raise ZsarError(f"{dataset.path}: training needs readable videos of at least two classes")
    actions = np.array([study.graph.index(example.label) for example in observed.dataset.examples])
    panel = panel_for(study.pipeline, study.graph, has_videos=observed.has_videos)
    model = train_model(
        panel.graph,
        observed.observations,
        actions,
        study.pipeline.preset,
        motion=observed.motion,
        text_scorers=panel.text_scorers,
        seed=seed,
        folder=folder,
    )
    model.scorer = observed.scorer_record
    if folder:
        model.save(folder)
    sizes = len(actions), len(model.seen), len(study.graph.objects)
    return Training(
        model, folder, time.monotonic() - started, observed.failed, *sizes, study.graph.digest, seed, model.losses
    )
