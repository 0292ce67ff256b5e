"""Between a scene's nodes and (person, verb, object) triples: training labels one way, scored triples the other."""

import dataclasses
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from zsar.hoi.annotations import AnnotatedImage, Box, Interaction
from zsar.hoi.detector import PERSON, Detection
from zsar.hoi.metrics import MIN_OVERLAP, overlap
from zsar.hoi.scenes import UNLABELLED, Scene


def labelled(scene: Scene, detections: Sequence[Detection], image: AnnotatedImage, verbs: Sequence[str]) -> Scene:
    """A detection takes the labels of the true boxes that it overlaps. Labels are the verbs done, then undergone."""

    def matching(box: Box | None, people_only: bool) -> list[int]:
        return [
            n
            for n, d in enumerate(detections)
            if overlap(d.box, box) > MIN_OVERLAP and (d.label == PERSON or not people_only)
        ]

    labels, links = torch.zeros(len(detections), 2, len(verbs), dtype=torch.int8), torch.zeros_like(scene.links[0])
    for interaction in image.interactions:
        people, things = matching(interaction.person_box, True), matching(interaction.object_box, False)
        labels[people, 0, verbs.index(interaction.verb)] = labels[things, 1, verbs.index(interaction.verb)] = 1
        for person in people:
            links[person, things] = links[things, person] = 1
    annotated = {node for box in image.people for node in matching(box, True)}
    for node in {node for box in image.unannotated for node in matching(box, True)} - annotated:
        labels[node, 0] = links[node, links[node] == 0] = links[links[:, node] == 0, node] = UNLABELLED
    labels[~scene.is_person[0], 0] = UNLABELLED
    return dataclasses.replace(scene, labels=labels.flatten(1)[None], links=links.fill_diagonal_(UNLABELLED)[None])


def scored_triples(
    detections: Sequence[Detection],
    outputs: tuple[Tensor, Tensor, Tensor],
    verbs: Sequence[str],
    objects_of: Mapping[str, Sequence[str]],
    *,
    one_object_each: bool,
    top: int,
) -> list[Interaction]:
    """A pair's score for a verb is A[h, o] · p_h(verb) · p_o(verb), times both detection scores. Best first.

    With `one_object_each`, as in V-COCO, a person has one triple a verb: with the best object, or with none.
    """
    as_person, as_object, adjacency = (output[0] for output in outputs)
    confidence = torch.tensor([detection.score for detection in detections])[:, None]
    can_take = torch.tensor([[d.label in objects_of.get(verb, [d.label]) for verb in verbs] for d in detections])
    does = as_person.sigmoid() * confidence * torch.tensor([d.label == PERSON for d in detections])[:, None]
    undergoes = (adjacency * (1 - torch.eye(len(detections))))[:, :, None] * as_object.sigmoid() * can_take
    if one_object_each:
        undergoes = undergoes * torch.tensor([" " in verb for verb in verbs])  # only roles have objects
        best, choice = undergoes.max(dim=1, keepdim=True)
        # One more column stands for "no object", which must be clearly likelier to win.
        alone = best < 0.1
        undergoes = torch.cat(
            [torch.zeros_like(undergoes).scatter(1, choice, best * ~alone), alone * (1 - best) / 2], dim=1
        )
        undergoes[:, -1] *= torch.tensor([1 if " " in verb else 2 for verb in verbs])
        confidence = torch.cat([confidence, torch.ones(1, 1)])
    scores = does[:, None] * undergoes * confidence
    values, places = scores.flatten().topk(min(top, int((scores > 0).sum())))
    triples = []
    for score, (person, thing, verb) in zip(
        values.tolist(), torch.stack(torch.unravel_index(places, scores.shape), 1).tolist(), strict=True
    ):
        name, box = (detections[thing].label, detections[thing].box) if thing < len(detections) else (None, None)
        triples.append(Interaction(detections[person].box, verbs[verb], name, box, score))
    return triples
