import csv
import dataclasses

import networkx
import numpy as np
import pytest

import zsar
from conceptnet_server import serving, write_dump
from kg.graph import FORMAT

LABELS = ["Archery", "rowing", "canoeing", "PlayingGuitars", "zorbling"]

pytestmark = pytest.mark.usefixtures("own_store")


@pytest.fixture
def dump(tmp_path):
    return write_dump(tmp_path / "dump.csv")


@pytest.fixture
def graph(dump):
    return zsar.build_graph(LABELS, conceptnet=dump)


def conceptnet_links(graph, label):
    return {(link.node, link.relation) for link in graph.links(label) if link.source == "conceptnet"}


def test_conceptnet_links_are_supporting_and_of_the_right_sense(graph):
    assert conceptnet_links(graph, "archery") == {
        ("longbow", "UsedFor"),
        ("arrow", "HasPrerequisite"),
        ("archer", "RelatedTo"),
    }
    assert ("guitar", "HasPrerequisite") in conceptnet_links(graph, "playing_guitars")
    assert graph.unmatched() == ["zorbling"]


def test_all_three_kinds_of_edge_come_from_both_sources(graph):
    kinds = {(graph.kind_of(edge.start), graph.kind_of(edge.end), edge.source) for edge in graph.edges}
    assert len(kinds) == 6
    assert (graph.adjacency() != graph.adjacency().T).nnz == 0


def test_a_label_is_never_its_own_object():
    graph = zsar.build_graph(["pommel horses", "dive", "basketball"], conceptnet="none")
    assert {"pommel horse", "diving", "dive", "basketball"}.isdisjoint(graph.objects)
    assert "basketball court" in graph.objects


def test_a_description_chooses_the_sense():
    graph = zsar.build_graph(
        ["fencing (the sport with swords)", "fencing (putting up a garden fence)"], conceptnet="none"
    )
    sport, garden = (
        graph.object_links(label)
        for label in ("fencing (the sport with swords)", "fencing (putting up a garden fence)")
    )
    assert "epee" in list(sport)[:3] and {"fence", "barbed wire"}.isdisjoint(sport)
    assert "epee" not in garden and "fence" in list(garden)[:3]


@pytest.mark.parametrize("preset", ["modern", "paper"])
def test_the_api_and_the_dump_give_one_graph_in_any_label_order(dump, preset):
    with serving() as server:
        fetched = zsar.build_graph(LABELS, preset=preset, api_url=server.url)
        asked = len(server.requests)
        assert zsar.build_graph(LABELS[::-1], preset=preset, api_url=server.url).digest == fetched.digest
        assert len(server.requests) == asked > 0
    assert zsar.build_graph(LABELS, preset=preset, conceptnet=dump).digest == fetched.digest
    assert conceptnet_links(fetched, "playing guitars")


@pytest.mark.slow
def test_paper_builds_repeat_in_a_fresh_home(dump, tmp_path, monkeypatch):
    zsar.build_graph(LABELS, preset="paper", conceptnet=dump).save(tmp_path / "one")
    monkeypatch.setenv("ZSAR_HOME", str(tmp_path / "fresh"))
    zsar.import_dump(write_dump(tmp_path / "more.csv", [("/c/en/archery", "RelatedTo", "/c/en/bow", 1.0)]))
    (graph := zsar.build_graph(LABELS, preset="paper", conceptnet=dump)).save(tmp_path / "other")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()
    assert graph.vectors.shape[1] == 500
    assert len(graph.object_links("zorbling")) == 20
    assert len(zsar.build_graph(["rowing"], preset="paper", conceptnet="none").objects) == 100
    assert graph.made_from["unknown_words"]["zorbling"] == ["zorbling"]
    assert [link.conceptnet_weight for link in graph.object_links("playing guitars")["acoustic guitar"]] == [2]


@pytest.mark.parametrize(
    "table",
    [
        "label,object,change,weight\narchery,longbow,remove,\narchery,Hay bale,add,0.5\n",
        "\ufeffMy edits\r\nChange;Label;Object;Weight;Note\r\n;;;;\r\n"
        "REMOVE;Archery;Longbow;;x\r\nAdd;archery;hay_bale;0,5\r\n",
        "label\tobject\tchange\tweight\n\n archery \tlongbow\tremove\narchery\thay bale\tadd\t.5",
    ],
)
def test_edits_remove_and_add_links(dump, tmp_path, table):
    (edits := tmp_path / "edits.csv").write_bytes(table.encode())
    links = zsar.build_graph(LABELS, conceptnet=dump, edits=edits).object_links("archery")
    assert "longbow" not in links
    assert [(link.source, link.weight) for link in links["hay bale"]] == [("user", 0.5)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("archery,bow,drop,", "add or remove"),
        ("archery,bow,add,-1", "positive"),
        ("archery,archery,add,", "own name"),
        (",bow,add,", "label is empty"),
    ],
)
def test_a_bad_edit_names_its_line(tmp_path, row, message):
    (edits := tmp_path / "edits.csv").write_text(f"label,object,change,weight\n{row}")
    with pytest.raises(zsar.ZsarError, match=f"line 2.*{message}"):
        zsar.build_graph(["archery"], conceptnet="none", edits=edits)


def test_build_show_draw_and_export(cli, dump, tmp_path):
    path = tmp_path / "deep" / "graph"
    summary = cli(
        "kg", "build", "--labels", "archery, =1+1 <b>$x^$", "--conceptnet", dump, "--out", path, "--format", "json"
    ).json
    assert (summary["actions"], summary["unmatched"], summary["hash"]) == (
        2,
        ["=1+1 <b>$x^$"],
        zsar.Graph.load(path).digest,
    )
    shown = cli("kg", "show", path, "Archery", "--format", "json")
    assert "Concepts matched: archery" in shown.err
    assert ("longbow", "UsedFor", "conceptnet") in {
        (link["node"], link["relation"], link["source"]) for link in shown.json
    }
    assert "it has archery" in cli("kg", "show", path, "archry", status=1).err

    cli("kg", "draw", path, "archery", "--out", picture := tmp_path / "a.svg")
    assert all(text in picture.read_text() for text in ("longbow", "UsedFor", "CC BY-SA"))
    cli("kg", "draw", path, "=1+1 <b>$x^$", "--out", tmp_path / "b.png")
    cli("kg", "export", path, "--out", tmp_path / "g.graphml")
    assert networkx.read_graphml(tmp_path / "g.graphml").number_of_edges() == summary["edges"]
    cli("kg", "export", path, "--out", tmp_path / "g.csv")
    rows = list(csv.DictReader((tmp_path / "g.csv").read_text().splitlines()))
    assert len(rows) == summary["edges"]
    assert rows[0]["start"] == "'=1+1 <b>$x^$"


def test_other_files_are_not_taken_for_graphs(graph, tmp_path):
    dataclasses.replace(FORMAT, version=3).write(tmp_path / "newer", *graph.to_archive())
    np.savez(tmp_path / "pickled.npz", header=np.array([print], object))
    graph.save(cut := tmp_path / "cut")
    cut.write_bytes(cut.read_bytes()[:-100])
    for name, message in {"newer": "format 3", "pickled.npz": "not a zsar graph", "cut": "damaged"}.items():
        with pytest.raises(zsar.ZsarError, match=message):
            zsar.Graph.load(tmp_path / name)


@pytest.mark.parametrize(("names", "fewest"), [("ucf101.txt", 90), ("hmdb51.txt", 47)])
@pytest.mark.slow
def test_most_benchmark_names_reach_conceptnet(shared, request, names, fewest):
    labels = zsar.read_labels(request.config.rootpath / "benchmarks" / names)
    graph = zsar.build_graph(labels, conceptnet=shared("conceptnet/assertions-en-subset.csv.gz"))
    assert len(labels) - len(graph.unmatched()) >= fewest
