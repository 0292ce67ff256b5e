import gzip
import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from gensim import downloader
from gensim.models import KeyedVectors

import zsar
from kg.conceptnet.assertions import Assertion
from kg.labels import Label
from kg.skip_gram import SkipGram
from kg.vocabulary import Vocabulary
from kg.word_vectors import load_word_vectors
from zsar_base.errors import ZsarError


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.txt", "vectors.bin.gz", "vectors.txt.gz", "vectors.txt.bz2"])
def test_word2vec_files_give_phrases_and_report_unknown_words(tmp_path, name):
    stored = KeyedVectors(4)
    stored.add_vectors(["ice_cream", "ice", "Skate", "cream"], np.eye(4))
    stored.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    words = load_word_vectors(str(tmp_path / name))
    phrase, inflected, partly, unknown = words.of_labels(
        list(map(Label, ["IceCream", "ice skating", "ice zorbling", "zorbling"]))
    )
    assert phrase.argmax() == 0
    np.testing.assert_allclose(inflected, [-0.5, 0.5, 0.5, -0.5], atol=1e-6)
    assert partly.argmax() == 1
    assert np.linalg.norm(unknown) == pytest.approx(1)
    assert words.unknown_words == {"ice zorbling": ["zorbling"], "zorbling": ["zorbling"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tabs.txt", b"2 3\ncat\t0.1234 0.2345 0.3456\ndog\t0.3456 0.4567 0.5678\n"),
        ("nan.txt", b"2 2\ncat 1 0\ndog nan 1\n"),
        ("empty.txt", b"0 8\n"),
        ("damaged.gz", gzip.compress(b"2 2\ncat 1 0\ndog 0 1\n", mtime=0)[:10] + b"\xff" * 30),
    ],
)
def test_a_bad_file_is_refused_and_not_misread(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ZsarError, match=f"{name}: not a readable word2vec file"):
        load_word_vectors(str(tmp_path / name))


def test_gensim_data_is_fetched_without_running_its_script(tmp_path, monkeypatch):
    (release := tmp_path / "site" / "tiny-2").mkdir(parents=True)
    (release / "__init__.py").write_text("raise SystemExit('the downloaded script ran')")
    (release / "tiny-2.gz").write_bytes(data := gzip.compress(b"2 2\ncat 1 0\ndog 0 1\n"))
    entry = {"file_name": "tiny-2.gz", "parts": 1, "checksum": hashlib.md5(data).hexdigest()}
    (release.parent / "list.json").write_text(json.dumps({"models": {"tiny-2": entry}, "corpora": {"some-text": {}}}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=release.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path / "gensim-data"))
        monkeypatch.setattr(downloader, "DOWNLOAD_BASE_URL", url)
        monkeypatch.setattr(downloader, "_load_info", partial(downloader._load_info, f"{url}/list.json"))
        assert list(load_word_vectors("tiny-2").index) == ["cat", "dog"]
        with pytest.raises(ZsarError, match="no vectors of that name"):
            load_word_vectors("some-text")
        server.shutdown()


def test_the_shipped_skip_gram_vectors_link_actions_to_their_things():
    things = {"playing the violin": "violin", "kayaking": "canoe", "mopping floors": "swab", "skiing": "ski"}
    graph = zsar.build_graph(list(things), preset="paper", conceptnet="none")
    for label, thing in things.items():
        assert thing in list(graph.object_links(label))[:3]
        assert sum(link.weight**2 for link in graph.links(label)) == pytest.approx(1, abs=1e-3)


def test_a_compound_is_found_without_its_space_and_conceptnet_places_an_unknown_word():
    vectors = SkipGram(Vocabulary.of_names(["drum"]))
    joined, spaced = vectors.of_labels([Label("shotput"), Label("shot put")])
    assert joined @ spaced > 0.8
    informed = vectors.informed_by([Assertion("zorbling", "RelatedTo", "drum", 1)])
    (drum,) = vectors.of_objects(["drum"])
    assert (
        informed.of_labels([Label("zorbling")])[0] @ drum > 0.9 > 0.2 > vectors.of_labels([Label("zorbling")])[0] @ drum
    )
