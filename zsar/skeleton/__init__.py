"""Skeleton action recognition with PB-GCN and 2s-AGCN."""

from zsar.skeleton.authors import import_agcn
from zsar.skeleton.drawing import draw_graphs, draw_parts
from zsar.skeleton.jobs import evaluate, predict, train
from zsar.skeleton.layouts import Layout, load_layout
from zsar.skeleton.model import SkeletonModel
from zsar.skeleton.overlay import draw_poses
from zsar.skeleton.readers import Clip, read_clip
from zsar.skeleton.recipes import Recipe
from zsar.skeleton.videos import extract

__all__ = [
    "Clip",
    "Layout",
    "Recipe",
    "SkeletonModel",
    "draw_graphs",
    "draw_parts",
    "draw_poses",
    "evaluate",
    "extract",
    "import_agcn",
    "load_layout",
    "predict",
    "read_clip",
    "train",
]
