"""The scorers and the graph builder that a preset describes, loaded through an engine."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from kg.build import Builder
from kg.conceptnet.sources import ConceptNet
from kg.edits import Edit
from kg.graph import Graph
from kg.kinds import MOTION_KINDS, name_and_kind
from kg.labels import Label
from kg.node_vectors import NodeVectors, VectorSource
from kg.skip_gram import SkipGram
from kg.vocabulary import Vocabulary
from kg.word_vectors import WordVectors, load_word_vectors
from video.encoders.classifier import GOOGLENET
from video.encoders.image_text import TEXT_TOKENS
from video.encoders.weights import digest_of, locate
from video.errors import VideoError
from video.features import CachedVideo, Result, map_videos
from video.sources import Source
from zsar.engine import SHARED_ENGINE, Engine
from zsar.presets import SKIP_GRAM, Preset
from zsar.presets import preset as named_preset
from zsar.zero_shot.scoring.built_in import load_scorer
from zsar.zero_shot.scoring.motion.vocabularies import motion_vocabulary
from zsar.zero_shot.scoring.motion.watcher import Watcher
from zsar.zero_shot.scoring.scorer import Scorer
from zsar.zero_shot.scoring.text_space import open_text_space
from zsar_base.errors import UsageError, ZsarError
from zsar_base.forks import unforked

log = logging.getLogger("zsar")


class Pipeline:
    """An engine's own scorers replace all the preset's evidence, and `preset.scorer` then names them."""

    def __init__(self, preset: str | Preset, engine: Engine | None = None) -> None:
        self.engine = engine or SHARED_ENGINE
        self.preset = named_preset(preset)
        self._chosen = self.engine.scorers or [self.preset.scorer]
        names = [scorer if isinstance(scorer, str) else scorer.name for scorer in self._chosen]
        if len(set(names)) < len(names):
            raise UsageError("each of an engine's scorers needs a name of its own")
        evidence = ("object",) if self.engine.scorers else self.preset.evidence
        self.preset = dataclasses.replace(self.preset, scorer=" + ".join(names), evidence=evidence)

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[Preset]]:
        """Another machine loads the preset's scorer for itself."""
        return Pipeline, (self.preset,)

    @cached_property
    @unforked()
    def scorers(self) -> list[Scorer]:
        return [load_scorer(each, self.preset, self.engine) if isinstance(each, str) else each for each in self._chosen]

    def map(self, work: Callable[[CachedVideo], Result], sources: Iterable[Source]) -> Iterator[Result | VideoError]:
        """`work` on each video, in order."""
        _ = [
            scorer.identity for scorer in self.scorers
        ]  # this fetches any missing weights, once and not for each video
        return map_videos(work, sources, self.preset.reader, self.engine)

    def text_scorer(self, purpose: str) -> Scorer:
        """The first scorer that can compare a video with any text."""
        if found := next((scorer for scorer in self.scorers if scorer.text_space), None):
            return found
        raise UsageError(f"{purpose} needs an image-text scorer, and {self.preset.scorer} is not one")

    def scorer_record(self) -> dict[str, str]:
        """What stored features and models keep, to recognise the scorers later."""
        return {"name": self.preset.scorer, "digest": self._digest, "sampling": self.preset.sampling}

    def check_scorer(self, record: dict[str, str], what: str) -> None:
        """An empty record, as of a user's own matrices, fits any scorer."""
        has_same_name = record.get("name") == self.preset.scorer
        # Stored features can be evaluated without fetching GoogLeNet just to compare its hash.
        if record and not (has_same_name if self.preset.scorer == GOOGLENET else record["digest"] == self._digest):
            other = "the weights now there" if has_same_name else self.preset.scorer
            raise ZsarError(f"{what} with the scorer {record['name']}, not {other}")

    @property
    def vocabularies(self) -> list[Vocabulary]:
        of_motion = [motion_vocabulary(kind) for kind in MOTION_KINDS if kind in self.preset.evidence]
        return [*(scorer.vocabulary for scorer in self.scorers), *of_motion]

    def watcher(self, graph: Graph) -> Watcher:
        return Watcher(graph.objects, self.preset, self.engine)

    @property
    def _digest(self) -> str:
        return "+".join(scorer.digest for scorer in self.scorers)

    @unforked()
    def build_graph(
        self,
        labels: Sequence[Label],
        conceptnet: ConceptNet,
        edits: Sequence[Edit] = (),
        *,
        vocabularies: Sequence[Vocabulary] = (),
        peers: bool = True,
    ) -> Graph:
        vocabularies = vocabularies or self.vocabularies
        is_skip_gram = self.preset.vectors == SKIP_GRAM
        source, identity = (SkipGram(vocabularies[0]), SKIP_GRAM) if is_skip_gram else self._pretrained
        builder = Builder(vocabularies, source, conceptnet, self.preset.objects_per_action, self.preset.weighting)
        graph, vectors = builder.build(labels, edits, peers=peers)
        made_from = {
            "preset": dataclasses.asdict(self.preset),
            "vectors": identity,
            "conceptnet": conceptnet.origin,
            "screened": True,  # see `Graph.hidden_nodes`
            "unknown_words": _report_unknown_words(graph, vectors),
        }
        return dataclasses.replace(graph, made_from=made_from)

    def extend_graph(
        self, graph: Graph, labels: Sequence[Label], conceptnet: ConceptNet, edits: Sequence[Edit] = ()
    ) -> Graph:
        """Add the labels that `graph` lacks, by the rules and in the vector space that it was built with."""
        if not edits and all(graph.find(label.text) is not None for label in labels):
            return graph
        built_with = graph.made_from["preset"]
        source: VectorSource
        if graph.word_table:
            source = WordVectors.from_arrays(graph.word_table)
        elif graph.made_from["vectors"] == SKIP_GRAM:
            source = SkipGram(self.vocabularies[0])
        else:
            source, identity = self._pretrained
            if identity != graph.made_from["vectors"]:
                raise ZsarError(
                    f"the graph was built with the vectors {built_with['vectors']}, "
                    f"and {self.preset.vectors} is not the same; new labels need the same ones"
                )
        kinds = ("object", *built_with.get("evidence", ()))
        vocabularies = [each for each in self.vocabularies if each.kind in kinds]
        builder = Builder(vocabularies, source, conceptnet, built_with["objects_per_action"], built_with["weighting"])
        extended, vectors = builder.build(labels, edits, base=graph)
        _report_unknown_words(extended, vectors)
        return dataclasses.replace(extended, made_from=graph.made_from, word_table=graph.word_table)

    @cached_property
    def _pretrained(self) -> tuple[VectorSource, str]:
        """The node vectors, and what identifies them."""
        name = self.preset.vectors
        path = Path(name).expanduser()
        is_hub_name = name.count("/") == 1 and path.suffix not in (".bin", ".gz", ".txt", ".vec")
        if not path.is_dir() and (path.exists() or not is_hub_name):
            return load_word_vectors(name), digest_of([path], self.engine.cache) if path.is_file() else name
        files = locate(name, self.engine.cache)
        if files.settings().get("model_type") not in TEXT_TOKENS:
            raise ZsarError(f"{name}: is not a CLIP or SigLIP model, so it cannot supply the node vectors")
        space = open_text_space(files, self.preset.precision if name in self._chosen else "int8", self.engine)
        return space, space.digest


def _report_unknown_words(graph: Graph, vectors: NodeVectors) -> dict[str, list[str]]:
    """For each node, the words of its name that have no vector."""
    if not isinstance(vectors, WordVectors | SkipGram):
        return {}
    names = [*(Label(action).phrase for action in graph.actions), *(name_and_kind(node)[0] for node in graph.objects)]
    unknown = {
        node: words for node, name in zip(graph.nodes, names, strict=True) if (words := vectors.unknown_words.get(name))
    }
    if unknown:
        words = list(dict.fromkeys(word for words in unknown.values() for word in words))
        log.warning("%d words have no vector: %s%s", len(words), ", ".join(words[:20]), ", ..." * (len(words) > 20))
    return unknown
