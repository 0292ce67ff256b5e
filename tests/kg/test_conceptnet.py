import json
import random
import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conceptnet_server import EDGES, api_edge, dump_line, serving, write_dump
from kg.conceptnet import api, sources
from kg.conceptnet.assertions import Assertion
from kg.conceptnet.dump import read_dump
from kg.conceptnet.sources import import_dump, open_conceptnet, open_store
from zsar_base.errors import ZsarError

pytestmark = pytest.mark.usefixtures("own_home")

ARCHERY = [
    Assertion("archer", "RelatedTo", "archery", 1.5),
    Assertion("archery", "Antonym", "bowstring", 5),
    Assertion("archery", "HasPrerequisite", "arrows", 1),
    Assertion("archery", "RelatedTo", "teapot", 1),
    Assertion("crossbow", "NotUsedFor", "archery", 5),
    Assertion("longbow", "UsedFor", "archery", 3),
]


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(api, "_BACK_OFF_SECONDS", (0.01,) * 4)


def ask(server, *terms):
    return open_conceptnet("api", api_url=server.url).about(terms)


@pytest.mark.parametrize("name", ["dump.csv", "dump.csv.gz"])
def test_a_dump_gives_english_edges_without_senses(tmp_path, name):
    assert open_conceptnet(write_dump(tmp_path / name)).about(["archery", "nothing"]) == {"archery": ARCHERY}


TERMS = st.text("ab_'.é", min_size=1, max_size=5)
CONCEPTS = st.tuples(st.sampled_from(["en", "fr", "enm"]), TERMS, st.sampled_from(["", "/n", "/v/wn/act"]))


@given(
    st.lists(st.tuples(CONCEPTS, st.sampled_from(["IsA", "dbpedia/genre"]), CONCEPTS, st.floats(1e-7, 30)), min_size=1),
    st.booleans(),
)
def test_the_dump_reader_keeps_exactly_the_english_edges(tmp_path_factory, edges, is_crlf):
    text = "".join(
        dump_line("/c/{}/{}{}".format(*a), relation, "/c/{}/{}{}".format(*b), w) for a, relation, b, w in edges
    )
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(text.replace("\n", "\r\n" if is_crlf else "\n").encode())
    expected = [(a[1], relation, b[1], w) for a, relation, b, w in edges if a[0] == b[0] == "en"]
    assert [row for rows in read_dump(path) for row in rows] == expected


def test_a_second_import_changes_nothing(cli, tmp_path, own_home):
    first = cli("kg", "import", dump := write_dump(tmp_path / "dump.csv.gz"), "--format", "json").json
    stored = (own_home / sources.STORE_NAME).read_bytes()
    assert cli("kg", "import", dump, "--format", "json").json == first == {"edges": 14}
    assert (own_home / sources.STORE_NAME).read_bytes() == stored


@pytest.mark.parametrize("name", ["cut.csv", "cut.csv.gz"])
def test_a_cut_dump_leaves_nothing_behind(tmp_path, name):
    dump = write_dump(tmp_path / name, EDGES * 3000)
    dump.write_bytes(dump.read_bytes()[:-40])
    with pytest.raises(ZsarError, match=name):
        import_dump(dump)
    assert open_store().dumps() == []
    assert open_conceptnet(write_dump(tmp_path / "whole.csv", EDGES[-6:])).about(["archery"]) == {}


def test_a_named_dump_is_used_alone_and_the_default_joins_them(tmp_path):
    import_dump(write_dump(tmp_path / "one.csv", EDGES[:1]))
    assert list(open_conceptnet(write_dump(tmp_path / "other.csv", EDGES[-6:])).about(["archery", "oar"])) == ["oar"]
    assert sorted(open_conceptnet().about(["archery", "oar"])) == ["archery", "oar"]


def test_a_newer_store_is_refused(own_home):
    open_store()
    sqlite3.connect(own_home / sources.STORE_NAME).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(ZsarError, match="store format 99"):
        open_store()


def test_the_api_is_paged_and_each_answer_is_asked_for_once(server):
    assert ask(server, "archery", "no_such&term") == {"archery": ARCHERY}
    assert len(server.requests) == 4 + 1
    assert all(
        headers["Accept"] == "application/json" and "other=%2Fc%2Fen" in path for path, headers in server.requests
    )
    assert ask(server, "archery", "no_such&term") == open_conceptnet("stored").about(["archery"])
    assert len(server.requests) == 5


def hub_edges(count, relations):
    pairs = [("/c/en/hub", f"/c/en/spoke_{number}")[:: 1 if number % 4 else -1] for number in range(count)]
    return [(start, relations[n % len(relations)], end, 1.0 + (n % 50 == 0)) for n, (start, end) in enumerate(pairs)]


@pytest.mark.parametrize(
    ("count", "relations"),
    [(3000, ["UsedFor"]), (3000, ["UsedFor", "IsA", "HasA"]), (14_000, ["IsA", "HasA", "PartOf"])],
)
def test_every_edge_is_found_though_ties_move_between_pages(server, tmp_path, count, relations):
    server.edges, server.page_edges, server.shuffle = hub_edges(count, relations), 1000, random.Random(0).shuffle
    whole = open_conceptnet(write_dump(tmp_path / "dump.csv", server.edges)).about(["hub"])
    assert len(whole["hub"]) == count
    assert ask(server, "hub") == open_store().api_answers(["hub"]) == whole


def test_a_short_answer_is_used_but_never_kept(server, caplog):
    server.edges, server.page_edges = hub_edges(14_000, ["IsA"]), 1000
    assert 10_000 < len(ask(server, "hub")["hub"]) < 14_000 and "only some" in caplog.text
    assert open_store().api_answers(["hub"]) == {}


def test_a_long_answer_that_was_kept_unchecked_is_asked_for_again(server):
    server.edges, server.page_edges = hub_edges(600, ["IsA"]), 1000
    open_store().save_api_answer(server.url, "hub", [Assertion("hub", "IsA", f"spoke_{n}", 1) for n in range(400)])
    assert len(ask(server, "hub")["hub"]) == 600


def test_a_build_goes_on_with_the_dump_when_the_api_is_down(cli, server, no_pauses, tmp_path):
    build = "kg", "build", "--labels", "archery", "--vectors", "skip-gram", "--scorer", "googlenet"
    build += "--out", tmp_path / "graph", "--api-url", server.url
    server.always = 502
    with serving() as mirror:
        mirror.file = write_dump(tmp_path / "dump.csv", [("/c/en/bow", "UsedFor", "/c/en/archery", 2.5)]).read_bytes()
        assert "--conceptnet dump" in cli(*build, "--dump-url", mirror.url, "--conceptnet", "api", status=1).err
        assert not mirror.requests
        assert "HTTP 502). Going on with its dump" in cli(*build, "--dump-url", f"{mirror.url}/dump.csv").err
    links = cli("kg", "show", tmp_path / "graph", "archery", "--format", "json").json
    assert [(link["node"], link["conceptnet_weight"]) for link in links if link["conceptnet_weight"]] == [("bow", 2.5)]


@pytest.mark.parametrize("fault", [502, "drop", "html", "hang"])
def test_a_passing_fault_is_retried(server, no_pauses, monkeypatch, fault):
    monkeypatch.setattr(api, "_TIMEOUT_SECONDS", 0.5)
    server.faults = [None, fault, fault]
    assert ask(server, "archery") == {"archery": ARCHERY}


def test_a_429_waits_as_long_as_it_is_told(server, no_pauses):
    server.faults, started = [429], time.monotonic()
    assert ask(server, "oar")
    assert time.monotonic() - started >= 1


def test_conceptnets_own_429_waits_out_its_window(server, no_pauses, monkeypatch):
    monkeypatch.setattr(api, "_RATE_WINDOW_SECONDS", 0.5)
    server.faults, started = ["bare 429"], time.monotonic()
    assert ask(server, "oar")
    assert time.monotonic() - started >= 0.5


def test_an_address_selects_its_source(server, tmp_path):
    import_dump(write_dump(tmp_path / "one.csv", EDGES[:1]))
    assert open_conceptnet(api_url=server.url).about(["archery"]) == {"archery": ARCHERY}
    server.file = write_dump(tmp_path / "dump.csv").read_bytes()
    assert open_conceptnet(dump_url=f"{server.url}/dump.csv").about(["archery"]) == {"archery": ARCHERY}


def test_other_hosts_are_asked_at_the_rate_limit(server, monkeypatch):
    monkeypatch.setattr(api, "_OWN_HOSTS", ())
    started = time.monotonic()
    ask(server, "oar", "jazz")
    assert time.monotonic() - started >= 1


def test_a_failure_keeps_whole_answers_and_is_not_cached(server, no_pauses):
    server.faults, server.always = [None, None], 502  # all of archer, and the first page of archery
    with pytest.raises(ZsarError, match=r"HTTP 502.*--conceptnet dump.*--conceptnet FILE.*--conceptnet none"):
        ask(server, "archer", "archery")
    assert len(server.requests) == 2 + 5
    assert list(open_conceptnet("stored").about(["archer", "archery"])) == ["archer"]
    server.always = None
    assert ask(server, "archery") == {"archery": ARCHERY}


@pytest.mark.parametrize("faults", [[], ["cut"], ["cut", "no ranges"], [502]])
def test_the_dump_is_downloaded_once_and_resumed(server, tmp_path, faults):
    server.file, server.faults = write_dump(tmp_path / "dump.csv", EDGES * 300).read_bytes(), faults[:]
    for _ in range(2):
        assert open_conceptnet("dump", dump_url=f"{server.url}/dump.csv").about(["archery"]) == {"archery": ARCHERY}
    assert len(server.requests) == 1 + bool(faults)
    assert ("Range" in server.requests[-1][1]) == ("cut" in faults)


def test_a_copy_of_the_official_dump_must_match_its_checksum(server, tmp_path):
    server.file = write_dump(tmp_path / "dump.csv.gz").read_bytes()
    with pytest.raises(ZsarError, match="checksum"):
        open_conceptnet("dump", dump_url=f"{server.url}/conceptnet-assertions-5.7.0.csv.gz")
    assert open_store().dumps() == []


def test_recorded_pages_parse_and_have_the_shape_that_the_test_server_gives(shared):
    pages = [json.loads((shared("conceptnet/api") / f"node-apples-page{n}.json").read_text()) for n in range(1, 5)]
    parsed = [api.parse_page(page) for page in pages]
    assert [offset for _, offset in parsed] == [20, 40, 60, 0]
    assert all("apples" in (edge.start, edge.end) for edges, _ in parsed for edge in edges.values() if edge)
    assert sum(len(edges) for edges, _ in parsed) == 74
    ours, recorded = api_edge(*EDGES[0]), pages[0]["edges"][0]
    assert ours.keys() <= recorded.keys()
    assert all(ours[part].keys() <= recorded[part].keys() for part in ("start", "end", "rel"))


def test_real_dump_lines_parse(shared):
    rows = [row for rows in read_dump(shared("conceptnet/dump-sample.csv")) for row in rows]
    assert ("assay", "IsA", "test", 2.0) in rows
    assert not any(relation == "ExternalURL" for _, relation, _, _ in rows)
