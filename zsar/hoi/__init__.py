"""Human-object interactions with GPNN, in CAD-120's videos and in images."""

from zsar.hoi.annotations import Interaction, read_annotations
from zsar.hoi.image_jobs import evaluate_images, predict_images, train_images
from zsar.hoi.metrics import hico_map, vcoco_role_ap
from zsar.hoi.model import GpnnRecipe, HoiModel
from zsar.hoi.video_jobs import evaluate_cad120, predict_cad120, train_cad120

__all__ = [
    "GpnnRecipe",
    "HoiModel",
    "Interaction",
    "evaluate_cad120",
    "evaluate_images",
    "hico_map",
    "predict_cad120",
    "predict_images",
    "read_annotations",
    "train_cad120",
    "train_images",
    "vcoco_role_ap",
]
