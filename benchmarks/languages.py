"""The same labels in three languages, on the stills of twenty UCF101 classes. The translations are model-made.

Usage: languages.py STILLS
"""

import sys
from pathlib import Path

import zsar

NAMES = {
    "ApplyEyeMakeup": ("applying eye makeup", "Augen schminken", "化眼妆"),
    "BandMarching": ("marching in a band", "in einer Kapelle marschieren", "乐队行进"),
    "Biking": ("biking", "Fahrrad fahren", "骑自行车"),
    "Bowling": ("bowling", "Kegeln", "打保龄球"),
    "CleanAndJerk": ("weightlifting", "Gewichtheben", "举重"),
    "Diving": ("diving into a pool", "Wasserspringen", "跳水"),
    "FrisbeeCatch": ("catching a frisbee", "einen Frisbee fangen", "接飞盘"),
    "Hammering": ("hammering", "Hämmern", "用锤子敲"),
    "HorseRace": ("horse racing", "Pferderennen", "赛马"),
    "JugglingBalls": ("juggling balls", "mit Bällen jonglieren", "抛球杂耍"),
    "LongJump": ("long jump", "Weitsprung", "跳远"),
    "Nunchucks": ("swinging nunchucks", "Nunchakus schwingen", "耍双节棍"),
    "PlayingDhol": ("playing a drum", "Trommel spielen", "打鼓"),
    "PlayingTabla": ("playing tabla", "Tabla spielen", "演奏塔布拉鼓"),
    "Punch": ("boxing", "Boxen", "拳击"),
    "Rowing": ("rowing", "Rudern", "划船"),
    "Skiing": ("skiing", "Ski fahren", "滑雪"),
    "StillRings": ("gymnastics on rings", "Ringeturnen", "吊环"),
    "TaiChi": ("tai chi", "Tai-Chi üben", "打太极拳"),
    "UnevenBars": ("gymnastics on uneven bars", "Turnen am Stufenbarren", "高低杠"),
}

if __name__ == "__main__":
    stills = [(name, still) for name in NAMES for still in sorted(Path(sys.argv[1], name).iterdir())]
    for position, language in enumerate(("English", "German", "Chinese")):
        labels = {own[position]: name for name, own in NAMES.items()}
        results = zsar.classify([still for _, still in stills], list(labels), top=1, conceptnet="none")
        right = sum(labels[each.predictions[0].label] == name for each, (name, _) in zip(results, stills, strict=True))
        print(f"{language}: {right / len(stills):.1%} of {len(stills)}")
