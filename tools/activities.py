"""Everyday activities for `describe`, chosen from WordNet by their kind."""

import re

from make_vocabulary import FAMILIAR, familiarities
from zsar.zero_shot.scoring.shipped import shipped

# Each stands for its commonest sense as an act.
_KINDS = (
    *("sport", "athletic game", "table game", "board game", "card game", "child's game", "track and field", "race"),
    *("social dancing", "physical exercise", "martial art", "stunt", "massage", "artistic creation"),
    *("cooking", "cleaning", "washing", "housework", "sewing", "gardening", "farming", "outing", "locomotion"),
)
_ACTS = 4  # WordNet's file of them
# Read by eye: these are rare, mean something else to most people, cannot be told from a picture, or may offend.
_LEFT_OUT = re.compile(
    r"professional .*|.* (game|sport|instrument|circle|hunting|farming|cleaning|bath)|ablution|airing|auction|baccarat"
    r"|bathe|broil|canter|cat and mouse|catharsis|chasse|cockfighting|conditioner|coursing|dairying|doubles|ducking"
    r"|fandango|faro|fast break|field trip|fives|gallop|hearts|high-low|hurling|hydroponics|insemination|isometrics"
    r"|jacks|kick up|lancers|laundering|long fly|lotto|lurch|modeling|monte|moonwalk|netting|nim|ninjutsu|one-step"
    r"|pacing|pas|pasteurization|poaching|prowl|purification|racing|riding|round of golf|roundup|rubdown|saunter"
    r"|shamble|shave|shinny|sidestep|singles|skip|sleepwalking|spinning|split|stomp|strut|swabbing|tracing|tumble"
    r"|two-step|victory lap|waddle|walk|walkover|whist"
    r"|playing (baby grand|bones|carillon|chanter|chime|dulcimer|fife|flugelhorn|koto|lyre|mechanical piano|music box"
    r"|ocarina|piccolo|timbrel|tin whistle|viol|virginal|woodwind|zither)|stickball|rounders|shogi|jitterbug"
)


def activities(wordnet):
    """The familiar names of those kinds, and playing each familiar instrument."""

    def acts_named(name):
        return [sense for sense in wordnet.uses[name] if wordnet.senses[sense].file == _ACTS]

    kinds = {sense for name in _KINDS for sense in acts_named(name)[:1]}
    names = []
    for sense, entry in wordnet.senses.items():
        name = entry.words[0]
        is_its_usual_act = entry.file == _ACTS and acts_named(name.lower())[0] == sense and name.islower()
        is_usually_an_act = is_its_usual_act and (name.endswith("ing") or next(iter(wordnet.uses[name])) == sense)
        if is_usually_an_act and sense not in kinds and kinds & wordnet.lineage(sense):
            names.append(name)
    familiarity = familiarities(names)
    (instrument,) = wordnet.uses["musical instrument"]
    played = [
        f"playing {name}"
        for name in shipped().vocabulary.names
        if any(instrument in wordnet.lineage(sense) for sense in list(wordnet.uses.get(name, ()))[:1])
    ]
    familiar = [name for name in names if familiarity[name] >= FAMILIAR]
    return sorted({name for name in [*familiar, *played] if not _LEFT_OUT.fullmatch(name)})
