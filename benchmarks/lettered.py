"""Pictures with words on them, as editors make them: captions, and title cards."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "DejaVuSerif.ttf", "DejaVuSansMono.ttf", "STIXGeneralItalic.ttf"]
WORDINGS = ["{}", "Next week: {}", "{} for beginners", "and then we went {}", "Part 2 - {}", "{}\nday three"]


def _font(random, size):
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return ImageFont.truetype(folder / random.choice(FONTS), size)


def _wording(random, words):
    text = random.choice(WORDINGS).format(words)
    return text.upper() if random.random() < 0.25 else text


def captioned(picture, words, random):
    """Outlined or on a box, and mostly near the bottom or the top."""
    picture, text = picture.copy(), _wording(random, words)
    place = (
        picture.width / 2,
        picture.height * random.choice([0.9, 0.86, 0.8, 0.1, 0.5], p=[0.35, 0.25, 0.15, 0.15, 0.1]),
    )
    options = {"font": _font(random, picture.height * random.uniform(0.05, 0.09)), "anchor": "mm", "align": "center"}
    draw, is_boxed = ImageDraw.Draw(picture), random.random() < 0.3
    if is_boxed:
        draw.rectangle(np.add(draw.textbbox(place, text, **options), (-3, -3, 3, 3)).tolist(), "black")
    draw.text(
        place,
        text,
        random.choice(["white", "white", "yellow"]),
        stroke_width=0 if is_boxed else 1 + picture.height // 400,
        stroke_fill="black",
        **options,
    )
    return picture


def title_card(words, random, size=(320, 240)):
    """On one colour or a gradient; some are credits of many lines."""
    is_dark = random.random() < 0.7
    colours = random.integers(0, 90, (2, 3)) * random.integers(2) if is_dark else random.integers(190, 256, (2, 3))
    card = Image.fromarray(np.linspace(*colours, size[1])[:, None].repeat(size[0], axis=1).astype(np.uint8))
    is_credits = random.random() < 0.25
    text = f"Filmed on location\n{words}\nMusic\nEditing\nWith thanks to all" if is_credits else _wording(random, words)
    font = _font(random, size[1] * random.uniform(0.05, 0.09 if is_credits else 0.16))
    ImageDraw.Draw(card).text(
        np.divide(size, 2).tolist(), text, "white" if is_dark else "black", font, "mm", align="center"
    )
    return card
