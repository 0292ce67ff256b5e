"""Writes the text vectors of the known actions, which are Kinetics-400's classes, of the movements, and of the
activities that `describe` may name. Vectors that are already there stay as they are.

Usage: make_motion_names.py WORDNET_FOLDER
"""

import sys
from pathlib import Path

from torchvision.models.video import R3D_18_Weights

from activities import activities
from kg.labels import Label
from video.encoders.image_text import TextEncoder
from video.encoders.weights import XCLIP, locate
from video.people.movements import movements
from wordnet import WordNet
from zsar.engine import SHARED_ENGINE
from zsar.presets import MODERN
from zsar.zero_shot.scoring.motion.vocabularies import MotionNames, motion_names, write_motion_names
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.text_space import style_samples

if __name__ == "__main__":
    actions, everyday = R3D_18_Weights.DEFAULT.meta["categories"], activities(WordNet(Path(sys.argv[1])))
    names = [*actions, *everyday, *movements(), *(name for each in movements().values() for name in each.other_names)]
    phrases = sorted({Label(name).phrase for name in names} | set(style_samples()))
    label_vectors = Pipeline(MODERN).scorers[0].text_space.label_vectors(phrases)
    encode = TextEncoder(locate(XCLIP, SHARED_ENGINE.cache), "int8", SHARED_ENGINE)
    action_vectors = motion_names().action_vectors if actions == motion_names().actions else encode(actions)
    write_motion_names(MotionNames(actions, action_vectors, everyday, dict(zip(phrases, label_vectors, strict=True))))
