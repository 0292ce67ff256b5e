"""A preset made real: its scorer, its text vectors and its graph builder, each loaded when first needed."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from kg.build import Builder
from kg.conceptnet.sources import ConceptNet
from kg.edits import Edit
from kg.graph import Graph
from kg.labels import Label
from kg.node_vectors import NodeVectors, VectorSource
from kg.vocabulary import Vocabulary
from kg.word_vectors import SkipGram, WordVectors, load_word_vectors
from video.features import Extractor
from video.scorers.classifier import GOOGLENET
from video.scorers.image_text import TEXT_TOKENS, ImageTextScorer, TextEncoder
from video.scorers.loading import Scorer, load_scorer
from video.scorers.weights import digest_of, locate
from zsar.presets import SKIP_GRAM, Preset
from zsar.zero_shot import object_scores
from zsar.zero_shot.object_scores import ObjectScores
from zsar.zero_shot.shipped import shipped
from zsar.zero_shot.text_space import TextSpace
from zsar_base.cores import one_blas_thread
from zsar_base.errors import ZsarError

log = logging.getLogger("zsar")


class Pipeline:
    def __init__(self, preset: Preset) -> None:
        self.preset = preset

    @cached_property
    def scorer(self) -> Scorer:
        return load_scorer(self.preset.scorer, self.preset.precision, self.preset.device)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.scorer, self.preset.reader, self.preset.sampling)

    @cached_property
    def scorer_text(self) -> TextSpace | None:
        """The text side of the scorer, if it has one."""
        return TextSpace(self.scorer.text) if isinstance(self.scorer, ImageTextScorer) else None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if not isinstance(self.scorer, ImageTextScorer):
            return object_scores.vocabulary_of(self.scorer)
        if self.preset.vectors == SKIP_GRAM:  # it trains on the definitions, which are not shipped
            from kg.imagenet import open_vocabulary

            return open_vocabulary()
        return shipped().vocabulary

    def scorer_record(self) -> dict[str, str]:
        """What stored features and models keep, to recognise the scorer later."""
        return {"name": self.preset.scorer, "digest": self.scorer.digest, "sampling": self.preset.sampling}

    def check_scorer(self, record: dict[str, str], what: str) -> None:
        """An empty record, as of a user's own matrices, fits any scorer."""
        if not record:
            return
        # Stored features can be evaluated without fetching GoogLeNet just to compare its hash.
        is_unfetched = self.preset.scorer == GOOGLENET
        if (record["name"] != self.preset.scorer) if is_unfetched else (record["digest"] != self.scorer.digest):
            other = "the weights now there" if record["name"] == self.preset.scorer else self.preset.scorer
            raise ZsarError(f"{what} with the scorer {record['name']}, not {other}")

    def object_scores(self, graph: Graph) -> ObjectScores:
        if isinstance(self.scorer, ImageTextScorer):
            assert self.scorer_text
            return object_scores.by_text(self.scorer_text, graph)
        return object_scores.by_class(self.scorer, graph)

    def build_graph(
        self,
        labels: Sequence[Label],
        conceptnet: ConceptNet,
        edits: Sequence[Edit] = (),
        *,
        vocabulary: Vocabulary | None = None,
        peers: bool = True,
    ) -> Graph:
        vocabulary = vocabulary or self.vocabulary
        source, identity = (SkipGram(vocabulary), SKIP_GRAM) if self.preset.vectors == SKIP_GRAM else self._pretrained
        builder = Builder(vocabulary, source, conceptnet, self.preset.objects_per_action, self.preset.weighting)
        with one_blas_thread():
            graph, vectors = builder.build(labels, edits, peers=peers)
        made_from = {
            "preset": dataclasses.asdict(self.preset),
            "vectors": identity,
            "conceptnet": conceptnet.origin,
            "unknown_words": _report_unknown_words(graph, vectors),
        }
        words = vectors.to_arrays() if isinstance(vectors, WordVectors) and identity == SKIP_GRAM else {}
        return dataclasses.replace(graph, made_from=made_from, word_table=words)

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
        else:
            source, identity = self._pretrained
            if identity != graph.made_from["vectors"]:
                raise ZsarError(
                    f"the graph was built with the vectors {built_with['vectors']}, "
                    f"and {self.preset.vectors} is not the same; new labels need the same ones"
                )
        builder = Builder(
            self.vocabulary, source, conceptnet, built_with["objects_per_action"], built_with["weighting"]
        )
        with one_blas_thread():
            extended, vectors = builder.build(labels, edits, base=graph)
        _report_unknown_words(extended, vectors)
        return dataclasses.replace(extended, made_from=graph.made_from, word_table=graph.word_table)

    @cached_property
    def _pretrained(self) -> tuple[VectorSource, str]:
        """The node vectors, and what identifies them."""
        name = self.preset.vectors
        path = Path(name).expanduser()
        is_hub_name = name.count("/") == 1 and path.suffix not in (".bin", ".gz", ".txt", ".vec")
        is_model = path.is_dir() or (is_hub_name and not path.exists())
        if not is_model:
            return load_word_vectors(name), digest_of([path]) if path.is_file() else name
        if name == self.preset.scorer and self.scorer_text:
            return self.scorer_text, self.scorer_text.digest
        if (files := locate(name)).settings().get("model_type") not in TEXT_TOKENS:
            raise ZsarError(f"{name}: is not a CLIP or SigLIP model, so it cannot supply the node vectors")
        return (space := TextSpace(TextEncoder(files))), space.digest


def _report_unknown_words(graph: Graph, vectors: NodeVectors) -> dict[str, list[str]]:
    """For each node, the words of its name that have no vector."""
    if not isinstance(vectors, WordVectors):
        return {}
    names = [*(Label(action).phrase for action in graph.actions), *graph.objects]
    unknown = {
        node: words for node, name in zip(graph.nodes, names, strict=True) if (words := vectors.unknown_words.get(name))
    }
    if unknown:
        words = list(dict.fromkeys(word for words in unknown.values() for word in words))
        log.warning("%d words have no vector: %s%s", len(words), ", ".join(words[:20]), ", ..." * (len(words) > 20))
    return unknown
