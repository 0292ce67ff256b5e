"""Writes the shipped vocabulary with its vectors, and the list of ImageNet's names that are withheld.

Usage: make_vocabulary.py WORDNET_FOLDER

The vocabulary has one name for each harmless thing in WordNet, if the name is familiar and the text model reads it as
that thing. Any other name would be "seen" wherever one of its words fits: "fan vaulting" wherever someone vaults.
"""

import sys
from collections import defaultdict
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from kg.imagenet import WITHHELD_FILE, imagenet_senses
from withholding import Screen
from wordnet import WordNet
from zsar.presets import MODERN
from zsar.zero_shot.scoring.pipeline import Pipeline
from zsar.zero_shot.scoring.shipped import shipped, write_shipped
from zsar_base.maths import in_pieces, unit

# A name's familiarity is its log probability after the likelier of these, by a language model.
LANGUAGE_MODEL = "openai-community/gpt2"
OPENINGS = ("In the picture you can see the", "This is a photo of a")
FAMILIAR, VERY_FAMILIAR = -16.0, -11.0
# Two cosines show a misreading: a name's agreement with its own definition, and its leaning to "a person doing ...".
CLEAR_AGREEMENT, LEAST_AGREEMENT = 0.65, 0.3
SLIGHT_LEANING, MOST_LEANING = 0.04, 0.1
# A word that WordNet's texts use so often for this very thing is beyond doubt.
EVERYDAY_USES = 10


def harmless_things(wordnet, screen, pictured_names):
    """Each name with its senses. A name stands for its commonest sense, and for those that ImageNet gives it."""
    things = {}
    for sense, entry in wordnet.senses.items():
        for word in entry.words:
            name = word.lower()
            is_usual = word.islower() and sense == next(iter(wordnet.uses[name]))  # a capital marks a proper name
            is_plain_text = len(name) > 2 and name.replace("-", "").replace(" ", "").isalpha()
            is_its_name = is_plain_text and (is_usual or sense in pictured_names.get(name, ()))
            if is_its_name and screen.allows(name, [sense]) and not screen.is_specialist(sense):
                things.setdefault(name, []).append(sense)
    return things


def familiarities(names):
    """Exact for the familiar names. The others are dropped at the first token that makes them too unlikely."""
    tokenizer = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL)
    tokens = {name: tuple(tokenizer(f" {name}").input_ids) for name in names}
    following = defaultdict(set)
    for own in tokens.values():
        for length in range(len(own)):
            following[own[:length]].add(own[length])
    tables = [likely_texts(model, tokenizer(opening).input_ids, following) for opening in OPENINGS]
    return {name: max(table.get(own, -torch.inf) for table in tables) for name, own in tokens.items()}


@torch.inference_mode()
def likely_texts(model, opening, following):
    """The log probability of each run of tokens that `following` allows after the opening."""
    found, starts = {(): 0.0}, [()]
    while starts:
        longer = {}
        for piece in in_pieces(len(starts), 256):
            some = starts[piece.start : piece.stop]
            memory = model(torch.tensor([opening[:-1]])).past_key_values
            memory.batch_repeat_interleave(len(some))
            texts = torch.tensor([[opening[-1], *start] for start in some])
            chances = model(texts, past_key_values=memory, logits_to_keep=1).logits[:, 0].log_softmax(dim=-1)
            for start, row in zip(some, chances, strict=True):
                longer |= {(*start, token): found[start] + float(row[token]) for token in following[start]}
        found |= longer
        starts = [text for text, total in longer.items() if total >= FAMILIAR and text in following]
    return found


def familiar_things(things, familiarity, wordnet):
    """Each sense keeps one name: the one that WordNet's texts use for it most, or else the most familiar."""
    names_of = {}
    for name in (name for name in things if familiarity[name] >= FAMILIAR):
        for sense in things[name]:
            names_of.setdefault(sense, []).append(name)
    kept = {}
    for sense, names in names_of.items():
        kept.setdefault(max(names, key=lambda name: (wordnet.uses[name][sense], familiarity[name])), []).append(sense)
    return dict(sorted(kept.items()))


def is_understood(name, senses, familiarity, wordnet, screen, space):
    if any(map(screen.is_plain_person, senses)) or sum(wordnet.uses[name][each] for each in senses) >= EVERYDAY_USES:
        return True
    definitions = [wordnet.senses[sense].gist for sense in senses]
    vectors = unit(space.of_objects([name, *definitions]))
    agreement, leaning = max(vectors[1:] @ vectors[0]), vectors[0] @ unit(space.action_style)
    if any(map(screen.is_visible_person, senses)):
        return agreement >= CLEAR_AGREEMENT
    if leaning > SLIGHT_LEANING:
        return agreement >= CLEAR_AGREEMENT and leaning <= MOST_LEANING and name.isalpha()
    return agreement >= LEAST_AGREEMENT or familiarity >= VERY_FAMILIAR


def main(folder):
    wordnet, pictured_names = WordNet(Path(folder)), imagenet_senses()
    screen = Screen(wordnet, {sense for senses in pictured_names.values() for sense in senses})
    withheld = sorted(name for name, senses in pictured_names.items() if not screen.allows(name, senses))
    WITHHELD_FILE.write_text("".join(f"{name}\n" for name in withheld))

    space = Pipeline(MODERN).scorers[0].text_space
    things = harmless_things(wordnet, screen, pictured_names)
    familiarity = familiarities(list(things))
    things = familiar_things(things, familiarity, wordnet)
    # At once, so that every core works.
    space.object_vectors([*things, *(wordnet.senses[each].gist for senses in things.values() for each in senses)])
    synonyms = {
        name: sorted({word.lower() for sense in senses for word in wordnet.senses[sense].words} - {name})
        for name, senses in things.items()
        if is_understood(name, senses, familiarity[name], wordnet, screen, space)
    }
    added = [name for name in synonyms if name not in shipped().row_of]
    write_shipped(synonyms, dict(zip(added, space.object_vectors(added), strict=True)))
    print(f"{len(synonyms)} names, {len(added)} of them new; {len(withheld)} of ImageNet's are withheld")


if __name__ == "__main__":
    main(sys.argv[1])
