"""Edge lists and DIMACS files."""

import networkx as nx
import pytest

from jaxseq import InputError
from jaxseq.files import read_graph


def read(tmp_path, text, **options):
    (tmp_path / "graph.txt").write_text(text)
    graph, names = read_graph(tmp_path / "graph.txt", **options)
    arcs = [(names[a], names[b]) for a, b in graph.edges]
    return names, dict(zip(arcs, graph.edge_features.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "2 1\n2 3\n4\n",
        "# Nodes: 4\n% and edges\n1\t2\n2\t1\n\n3\t2\n4\n",
        "1 2 0.5 # short\r\n2 3 7\r\n4\r\n",
        "1 2 {}\n2 3 {'colour': 'red', 'weight': 2}\n4\n",
        "Clashes\n\na;b\n1;2\n02;3.0\n4;\n",
        "\ufeffId,Target,Source,Note\n8,1,2,x y\n9,3,2,\n10,,4,\n",
        "c four nodes\np edge 4 2\nn 1 5\ne 1 2\ne 3 2\n",
        "p col 4 2\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n",
        "p sp 4 2\na 1 2 9\na 2 3 9\n",
        "p td 4 2\n1 2\n2 3\n",
    ],
)
def test_every_layout_gives_the_same_graph(tmp_path, text):
    arcs = {("1", "2"): [], ("2", "1"): [], ("2", "3"): [], ("3", "2"): []}
    assert read(tmp_path, text) == (["1", "2", "3", "4"], arcs)


def test_names_weights_and_directions_come_back_as_networkx_wrote_them(tmp_path):
    graph = nx.DiGraph(nx.les_miserables_graph().edges(data=True))
    names, arcs = read(
        tmp_path, "\n".join(nx.generate_edgelist(graph)), directed=True, weighted=True
    )
    assert sorted(names) == sorted(graph)
    assert arcs == {(a, b): [weight] for a, b, weight in graph.edges(data="weight")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "it has 0 nodes"),
        ("some\nwords\n", "no line holds an edge"),
        ("source\nNew York\nOslo\n", "line 1: the header needs two columns"),
        ("1,2\n,3\n2,4\n", "line 2: a node is missing"),
        ("1 2\n2 3\n3 4\n4,5\n", "line 4: its nodes are not separated"),
        ("0 1 1 0\n1 0 0 1\n", "line 1: expected two nodes"),
        ("Oslo Bern\nNew York Oslo\n", "line 2: expected two nodes"),
        ("3 2\n1 2\n2 3\n", "line 1: this may be an edge, or the numbers"),
        ("%%MatrixMarket matrix\n3 3 2\n2 1\n3 2\n", "line 2: this may be an edge"),
        ("p edge 3 3\ne 1 2\ne 2 3\n", "promises 3 edges, and it has 2"),
        ("p edge 3 4\ne 1 2\ne 2 3\n", "promises 4 edges, and it has 2"),
        ("p edge 3 1\ne 0 2\n", "line 2: '0' is no node of 1 to 3"),
        ("p edge 3 1\ne 1\n", "line 2: expected an edge"),
        ("e 1 2\ne 2 3\n", "'p edge"),
        ("p edge 999999999 0\n", "may have 1 to 10,000"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"graph.txt.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a b 1\nb c\n", "a number is missing"), ("a b 1\nb a 2\n", "another weight")],
)
def test_a_weight_is_never_guessed(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(tmp_path, text, weighted=True)


def test_names_that_look_alike_are_pointed_out(tmp_path, caplog):
    assert read(tmp_path, "Oslo,Bern\nOSLO,Rome\n")[0] == ["Oslo", "Bern", "OSLO", "Rome"]
    assert "'Oslo' and 'OSLO' are read as two nodes" in caplog.text


def test_a_first_line_that_may_be_a_header_in_other_words_is_refused(tmp_path):
    (path := tmp_path / "towns.csv").write_text("town,neighbour\nAsh,Birch\nAsh,Cedar\n")
    with pytest.raises(InputError, match="line 1: this may be an edge, or a header"):
        read_graph(path)
    path.write_text("Ash,Birch\nAsh,Cedar\n")
    assert read_graph(path).names == ["Ash", "Birch", "Cedar"]
