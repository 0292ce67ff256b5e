"""Recognise actions in video that no model was trained on.

>>> import zsar
>>> results = zsar.classify("clip.mp4", ["cycling", "swimming"])  # doctest: +SKIP

Names load on first use, so that importing zsar costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zsar._clashes import check_siblings

if TYPE_CHECKING:
    from kg.conceptnet.sources import import_dump as import_dump
    from kg.edits import Edit as Edit
    from kg.export import export_graph as export_graph
    from kg.graph import Graph as Graph
    from kg.labels import read_labels as read_labels
    from kg.picture import draw_neighbourhood as draw_neighbourhood
    from zsar import hoi as hoi
    from zsar import skeleton as skeleton
    from zsar.presets import Preset as Preset
    from zsar.presets import preset as preset
    from zsar.storage import clear_stored as clear_stored
    from zsar.storage import stored as stored
    from zsar.zero_shot.answers import Classification as Classification
    from zsar.zero_shot.classification import Classifier as Classifier
    from zsar.zero_shot.classification import classify as classify
    from zsar.zero_shot.dataset import read_dataset as read_dataset
    from zsar.zero_shot.evaluation import Evaluation as Evaluation
    from zsar.zero_shot.evaluation import evaluate as evaluate
    from zsar.zero_shot.evaluation import rerun as rerun
    from zsar.zero_shot.extraction import extract as extract
    from zsar.zero_shot.graphs import build_graph as build_graph
    from zsar.zero_shot.learning import train as train
    from zsar.zero_shot.model import Model as Model
    from zsar.zero_shot.plots import plot_evaluation as plot_evaluation
    from zsar.zero_shot.searching import search as search
    from zsar.zero_shot.timelines import timeline as timeline
    from zsar_base.errors import UsageError as UsageError
    from zsar_base.errors import ZsarError as ZsarError

__version__ = "0.2.0"

check_siblings()

_NAMES_IN = {
    "kg.conceptnet.sources": ["import_dump"],
    "kg.edits": ["Edit"],
    "kg.export": ["export_graph"],
    "kg.graph": ["Graph"],
    "kg.labels": ["read_labels"],
    "kg.picture": ["draw_neighbourhood"],
    "zsar.presets": ["Preset", "preset"],
    "zsar.zero_shot.answers": ["Classification"],
    "zsar.zero_shot.classification": ["Classifier", "classify"],
    "zsar.zero_shot.dataset": ["read_dataset"],
    "zsar.zero_shot.evaluation": ["Evaluation", "evaluate", "rerun"],
    "zsar.zero_shot.plots": ["plot_evaluation"],
    "zsar.zero_shot.extraction": ["extract"],
    "zsar.zero_shot.graphs": ["build_graph"],
    "zsar.zero_shot.learning": ["train"],
    "zsar.zero_shot.model": ["Model"],
    "zsar.zero_shot.searching": ["search"],
    "zsar.zero_shot.timelines": ["timeline"],
    "zsar.storage": ["clear_stored", "stored"],
    "zsar_base.errors": ["UsageError", "ZsarError"],
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)


if not TYPE_CHECKING:  # a type checker would otherwise accept any name

    def __getattr__(name: str) -> Any:
        if name in ("hoi", "skeleton"):
            return import_module(f"zsar.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'zsar' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)
