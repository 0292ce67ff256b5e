"""Writes the text vectors of the known actions, which are Kinetics-400's classes, and of the movements."""

from torchvision.models.video import R3D_18_Weights

from kg.labels import Label
from video.encoders.image_text import TextEncoder
from video.encoders.weights import XCLIP, locate
from video.people.movements import movements
from zsar.engine import SHARED_ENGINE
from zsar.presets import MODERN
from zsar.zero_shot.scoring.motion.vocabularies import write_motion_names
from zsar.zero_shot.scoring.pipeline import Pipeline

if __name__ == "__main__":
    actions = R3D_18_Weights.DEFAULT.meta["categories"]
    names = [*actions, *movements(), *(name for each in movements().values() for name in each.other_names)]
    phrases = sorted({Label(name).phrase for name in names})
    encode = TextEncoder(locate(XCLIP, SHARED_ENGINE.cache), "int8", SHARED_ENGINE)
    write_motion_names(
        actions, encode(actions), phrases, Pipeline(MODERN).scorers[0].text_space.encoded_labels(phrases)
    )
