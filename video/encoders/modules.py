"""The torch side of the scorers. Imported only to compile a network or to run on CUDA."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from video.encoders.weights import ModelFiles, loading
from zsar_base.errors import ZsarError


class Normalise(nn.Module):
    """uint8 frames [B, H, W, 3] to standardised floats [B, 3, H, W]."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(3, 1, 1))

    def forward(self, frames: Tensor) -> Tensor:
        return (frames.permute(0, 3, 1, 2).float() - self.mean) / self.std


class Tower(nn.Module):
    """One half of an image-text model, giving unit vectors."""

    def __init__(self, model: nn.Module, features: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.model, self._features = model, features

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.normalize(self._features(inputs).pooler_output.float(), dim=-1)


class FlatDetr(nn.Module):
    """One row for each frame: every query's box (centre and size) and chance of each class, then the encoder's map."""

    def __init__(self, files: ModelFiles) -> None:
        super().__init__()
        processor = image_processor(files)
        self.normalise = Normalise(processor.image_mean, processor.image_std)
        self.model = pretrained("AutoModelForObjectDetection", files)

    def forward(self, frames: Tensor) -> Tensor:
        output = self.model(pixel_values=self.normalise(frames))
        chances = output.logits.softmax(dim=-1)[..., :-1]  # the last class is "nothing"
        queries = torch.cat([output.pred_boxes, chances], dim=-1)
        return torch.cat([queries.flatten(1), output.encoder_last_hidden_state.flatten(1)], dim=1)


def image_tower(files: ModelFiles) -> nn.Module:
    model, processor = pretrained("AutoModel", files), image_processor(files)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0] * 3, [1.0] * 3)
    return nn.Sequential(Normalise(mean, std), Tower(model, model.get_image_features))


def video_tower(files: ModelFiles) -> nn.Module:
    """X-CLIP, on one video's frames [1, T, H, W, 3]. Its prompts, which adapt each text to the video, are left out."""
    model, processor = pretrained("AutoModel", files), image_processor(files)
    normalise = Normalise(processor.image_mean, processor.image_std)
    tower = Tower(
        model, lambda videos: model.get_video_features(normalise(videos.flatten(0, 1)).unflatten(0, videos.shape[:2]))
    )
    tower.normalise = normalise  # so that it moves to the model's device
    return tower


def text_tower(files: ModelFiles) -> nn.Module:
    model = pretrained("AutoModel", files)
    if model.config.model_type == "siglip":
        # Only the last position is read, so what follows the last attention is computed for it alone.
        last_layer = model.text_model.encoder.layers[-1]
        for part in (last_layer.self_attn.out_proj, last_layer.mlp):
            part.register_forward_pre_hook(lambda _, inputs: inputs[0][:, -1:])
    return Tower(model, model.get_text_features)


def timm_classifier(files: ModelFiles, mean: Sequence[float], std: Sequence[float]) -> nn.Module:
    import timm

    with loading(files.name):
        model = timm.create_model(f"local-dir:{files.folder}", pretrained=True, exportable=True)
    return nn.Sequential(Normalise(mean, std), model, nn.Softmax(dim=-1))


def googlenet(weights: Path, mean: Sequence[float], std: Sequence[float]) -> nn.Module:
    from torchvision.models import GoogLeNet

    # As torchvision builds it for its own weights, which were ported with another input scaling.
    model = GoogLeNet(transform_input=True, aux_logits=False, init_weights=False)
    with loading(str(weights)):
        state = torch.load(weights, map_location="cpu", weights_only=True)
        model.load_state_dict({key: value for key, value in state.items() if not key.startswith("aux")})
    return nn.Sequential(Normalise(mean, std), model, nn.Softmax(dim=-1))


def pretrained(kind: Literal["AutoModel", "AutoModelForObjectDetection"], files: ModelFiles) -> Any:
    """A transformers model in float32. The library would fill in missing weights at random."""
    import transformers

    with loading(files.name):
        model, report = getattr(transformers, kind).from_pretrained(
            files.folder, dtype=torch.float32, output_loading_info=True
        )
    if missing := report["missing_keys"]:
        raise ZsarError(
            f"{files.name}: lacks {len(missing)} of a {type(model).__name__}'s weights, such as {min(missing)}"
        )
    return model


def image_processor(files: ModelFiles) -> Any:
    from transformers import AutoImageProcessor

    with loading(files.name):
        return AutoImageProcessor.from_pretrained(files.folder)
