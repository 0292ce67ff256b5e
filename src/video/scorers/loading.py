"""From a scorer's name, folder or weights file to the scorer."""

from pathlib import Path

from video.scorers.classifier import GOOGLENET, ClassifierScorer, GoogLeNetScorer, TimmScorer
from video.scorers.image_text import TEXT_TOKENS, ImageTextScorer
from video.scorers.network import Precision
from video.scorers.weights import locate
from zsar_base.devices import Device
from zsar_base.errors import ZsarError

Scorer = ImageTextScorer | ClassifierScorer


def load_scorer(name: str, precision: Precision = "int8", device: Device = "auto") -> Scorer:
    if name == GOOGLENET:
        return GoogLeNetScorer(None, precision, device)
    if (path := Path(name).expanduser()).is_file():
        return GoogLeNetScorer(path, precision, device)
    if path.suffix in (".pth", ".pt") or (name.startswith((".", "/", "~")) and not path.exists()):
        raise ZsarError(f"{name}: no such file or folder")
    files = locate(name)
    config = files.settings()
    if config.get("model_type") in TEXT_TOKENS:
        return ImageTextScorer(files, precision, device)
    if "pretrained_cfg" in config:
        return TimmScorer(files, precision, device)
    raise ZsarError(f"{name}: is not a CLIP or SigLIP model in the transformers format, or a timm classifier")
