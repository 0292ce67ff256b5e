"""A movement for the window around each frame of a trial.

A trial's description covers several actions and idle time, so it only says what to look for. The geometry says when.
"""

import re

import numpy as np

from mocap.body import ANKLES, NOSE, WRISTS, Body, always, at, change, ever

# Played backwards, each of these is the other.
REVERSALS = {
    "sitting down": "standing up",
    "crouching down": "rising from a crouch",
    "bending down": "straightening up",
    "lying down": "getting up off the floor",
    "raising the arms": "lowering the arms",
    "climbing stairs": "going down stairs",
}
# What the busier part of a trial shows, by words in a description that names nothing else.
_BY_HAND = {
    "hammering": "hammering|sawing|drum",
    "working with the hands": (
        "dough|batter|slicing|chopping onions|sewing|making coffee|screwing|^bolt|coiling|dialing|palm pilot"
    ),
    "digging": "digging|planting",
    "sweeping": "^sweep|^mop floor|^rak|vacuum|pushing broom",
    "wiping": "^wash(ing)? (a )?windows?$|cleaning window|^painting|chalkboard",
    "getting dressed": "putting on (a (coat|dress|jacket|pull|skirt|sweater)|button)",
    "gesturing": "^conversation|quarrel|arguing|teaching|^story|shrug|^upset",
    "shaking hands": "^shak.* hands|hand shake",
    "lifting weights": "weight lifting|flexing",
    "swinging a blade": "swordplay|chopping wood",
    "bouncing a ball": "^basketball - .*dribble(?!, shoot)",
    "moving slowly in poses": "tai chi",
    "doing martial arts": "martial arts - (bassai|empi|gedan|heian|oiduki|syut)",
    "punching": "^boxing|^punch(ing|/strike)",
    "rowing": "rowing$(?<!throwing)",
    "swimming": "^swimming",
    "dancing": "^dance|(salsa|indian|lambada|russian|macarena|chicken|mickey) dance|charleston|lindy",
    "stretching": "^stretch(ing| -| and yawn)|^yoga",
    "doing jumping jacks": "(alternating|synchronized) jumping jacks",
    "pulling": "^(pull|drag) heavy|^pulls someone",
    "pushing": "^push.* (heavy|high|swing)",
}
_BY_GAIT = {
    "creeping": "creep|sneak|stealth|on toes$",
    "limping": "limp|hurt leg|bad leg|painful|hobble",
    "staggering": "drunk walk|clumsy|stumble walk",
    "marching": "^march|marching|soldiers march",
    "carrying something": "^carry|and carry|moving heavy",
}
_AT_THE_HEAD = {
    "drinking": "^(both )?drink|^eating|sipping|chug|bottlecap|days drink",
    "holding a phone": "answering",
    "grooming the head": "combing|shaving|brushing teeth|(fix|adjust) hair",
    "covering the face": "crying|face in hands|peek",
}


def labels_of(positions, text):
    """For each frame, a movement's name, or "" where it is unclear. The first rule that holds wins."""
    body, labels = Body(positions), np.full(len(positions), "", object)

    def says(words):
        return re.search(words, text) is not None

    for rules in (_feats, _changes_of_posture, _described, _gaits, _postures):
        for name, holds in rules(body, says):
            labels[holds & (labels == "")] = name
    return labels


def _peaks(values, share=0.7):
    """Around the moments that come near the trial's highest value."""
    return ever(values > share * values.max(), 0.3)


def _feats(body, says):
    hands, head = body.wrists[..., 1], body.positions[:, NOSE, 1]
    is_inverted = body.uprightness < -0.5
    if says("cartwheel"):
        yield "doing a cartwheel", ever(is_inverted, 0.4)
    yield "doing a handstand", always(is_inverted & (hands.min(axis=1) < 0.25), 0.3)
    if says("flip|summersault|spring|roll"):
        yield "doing a flip", ever(is_inverted, 0.3)
    if says("fall|slip"):
        yield "falling", (change(head, 0.5) < -0.7) & ever(body.lies | body.sits_on_floor, 0.7)
    if says("^golf - (swing|putt)"):
        yield "swinging a club", ever(_peaks(body.speed(WRISTS), 0.6), 0.4)
    if says("baseball (swing|bunt)"):
        yield "swinging a bat", ever(_peaks(body.speed(WRISTS), 0.6), 0.2)
    if says("basketball.*(shoot|shot|throw|lay up)") and not says("wash|fake"):
        yield "shooting a ball", ever(hands.min(axis=1) > head, 0.35)
    if says("catch"):
        reach = np.vecdot(body.wrists.mean(axis=1) - body.shoulders, body.ahead)
        are_together = np.linalg.norm(body.wrists[:, 0] - body.wrists[:, 1], axis=1) < 0.35
        yield "catching", ever(are_together & (reach > 0.28) & (hands.min(axis=1) > body.shoulders[:, 1] - 0.25), 0.25)
    if says("throw(?! punch| it)(?!n)|pitch|toss|frisbee") and not says("wash|basketball"):
        yield "throwing", _peaks(body.speed(WRISTS))
    if says("kick|mawashi|yokogeri") and not says("breakdance"):
        higher_foot = body.positions[:, ANKLES, 1].max(axis=1) - body.lower_foot
        yield "kicking", ever((higher_foot > 0.4) & ever(body.speed(ANKLES) > 4, 0.15), 0.3) & (body.pace < 2.2)
    if says("playground"):
        yield (
            "hanging by the arms",
            always(hands.min(axis=1) > body.shoulders[:, 1] + 0.1, 0.3) & (body.lower_foot > 0.25),
        )
    if says("ladder|playground - climb"):
        yield (
            "climbing",
            (np.abs(change(body.hips[:, 1])) > 0.2) & ever(body.lower_foot > 0.3, 0.3) & ~ever(body.flies, 0.6),
        )
    if says("^hop on|hopscotch|hop on one"):
        yield "hopping", body.effort(ANKLES) > 0.5
    if says("jump|hop|leap") and not says("jacks"):
        yield "jumping", ever(body.flies, 0.35)
    if says("reach for"):
        yield "reaching up", ever(hands.max(axis=1) > head + 0.2, 0.2)
    if says("pick|scoop|bend, lift|lifting up"):
        is_down = (hands.min(axis=1) < 0.45) & (body.bends | body.crouches)
        yield "picking something up", ever(is_down, 0.4) & ever(body.uprightness > 0.7, 0.8)
    if says("shooting a gun"):
        yield "aiming", hands.max(axis=1) > body.shoulders[:, 1] - 0.2
    if says("bow and arrow"):
        yield "drawing a bow", hands.min(axis=1) > body.shoulders[:, 1] - 0.25
    if says("^wav(e|ing)|traffic, wave$"):
        yield "waving", always(hands.max(axis=1) > body.shoulders[:, 1] - 0.1, 0.2)


def _changes_of_posture(body, says):
    """Each is found going forwards, and its reversal going backwards."""
    if says("imitate|dance|swim|playground|nursery|basketball|martial|yoga"):
        return
    backwards = Body(body.positions[::-1])
    for (name, forwards_holds), (_, backwards_holds) in zip(
        _descents(body, says), _descents(backwards, says), strict=True
    ):
        yield name, forwards_holds
        yield REVERSALS[name], backwards_holds[::-1]


def _descents(body, says):
    def is_soon(holds, seconds=0.5):
        return at(ever(holds, seconds), 0.3 + seconds)

    hips_drop, shoulders_drop = -change(body.hips[:, 1], 0.55), -change(body.shoulders[:, 1], 0.55)
    is_grounded = ~ever(body.flies, 0.9)
    yield "lying down", (shoulders_drop > 0.22) & is_soon(body.lies, 1.0)
    yield "sitting down", (hips_drop > 0.14) & is_soon(body.sits) & says("sit|chair|stool|seat")
    yield (
        "crouching down",
        (hips_drop > 0.22) & is_soon(body.crouches | body.kneels, 0.3) & is_grounded & ~is_soon(body.sits),
    )
    yield "bending down", (shoulders_drop > 0.22) & is_soon(body.bends, 0.3) & is_grounded & ~is_soon(body.sits)
    climbs = (change(body.lower_foot) > 0.18) & (change(body.hips[:, 1]) > 0.18) & is_grounded
    yield "climbing stairs", climbs & says("stairs|3 steps|stepping up|uneven terrain$")
    arms_rise = change(body.wrists[..., 1].min(axis=1) - body.shoulders[:, 1], 0.5) > 0.6
    yield "raising the arms", arms_rise & always(body.stands, 0.5) & says("signals|traffic|stretch(?!.*jack)|yawn")


def _described(body, says):
    effort = body.effort(WRISTS)
    for name, words in _BY_HAND.items():
        if says(words):
            yield name, effort >= np.quantile(effort, 0.35)
    is_at_head = np.linalg.norm(body.wrists - body.positions[:, [NOSE]], axis=-1).min(axis=1) < 0.3
    for name, words in _AT_THE_HEAD.items():
        if says(words):
            yield name, ever(is_at_head, 0.2)
    for name, words in _BY_GAIT.items():
        if says(words):
            yield name, body.pace > 0.25
    if says("^roll over"):
        yield "rolling over", body.lies & (body.effort(WRISTS) > 0.25)
    if says("balance (on|beam)|flamingo|arms out, balancing"):
        yield "balancing", np.ptp(body.wrists, axis=1).max(axis=1) > 0.9


def _gaits(body, says):
    yield "crawling", always(body.is_on_all_fours, 0.3) & (body.pace > 0.1)
    is_upright = always(body.uprightness > 0.75, 0.5) & ~ever(body.flies, 0.7)
    if says("run|jog|basketball"):
        yield "running", (body.pace > 2) & always(body.uprightness > 0.7, 0.5)
    if says("walk|navigate|pacing|sidestep|turn") and not says("run|jog|wild|imitate|dance|bent|crouch|duck"):
        forwards, sideways = np.vecdot(body.travel, body.ahead), np.abs(np.vecdot(body.travel, body.left))
        has_turned = np.vecdot(at(body.ahead, -0.6), at(body.ahead, 0.6)) < -0.1
        yield "turning around", is_upright & has_turned & (body.pace < 0.4)
        yield (
            "walking",
            is_upright & (forwards > 0.5) & (forwards > 2 * sideways) & (np.abs(change(body.lower_foot)) < 0.08),
        )
        yield "walking backwards", is_upright & (-forwards > 0.4) & (-forwards > 2 * sideways)
        yield "stepping sideways", is_upright & (sideways > 0.35) & (sideways > 2 * np.abs(forwards))


def _postures(body, says):
    if says("swim"):
        return
    is_calm = (body.pace < 0.15) & (np.abs(change(body.shoulders[:, 1])) < 0.1)
    yield "lying still", always(body.lies, 0.5)
    yield "sitting on the floor", always(body.sits_on_floor, 0.5) & is_calm
    yield "sitting still", always(body.sits, 0.5) & is_calm
    yield "kneeling", always(body.kneels, 0.5) & is_calm
    yield "crouching", always(body.crouches, 0.5) & is_calm
    yield "bending over", always(body.bends, 0.5) & is_calm
    hands_rest = always(body.wrists[..., 1].max(axis=1) < body.shoulders[:, 1] - 0.2, 0.5) & (
        body.effort(WRISTS) < 0.25
    )
    yield "standing still", always(body.stands, 0.6) & is_calm & hands_rest
