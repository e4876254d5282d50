import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import cvrplib_text, knapsack_model, snapshot

import jaxseq
from jaxseq import plots, tasks
from jaxseq.cli import main
from jaxseq.files import read_points
from jaxseq.tasks.datasets import write_dataset
from jaxseq.tasks.routes import read_cvrplib

PLACES = {"=1+1": (0, 0), r"$\bad{$": (3, 0), "Zürich, HB": (3, 4), "@東京": (0, 4), "Ayr": (1, 2)}
NAMES = list(PLACES)
TABLE = "Y;Name;X\n" + "".join(f"{y};{name};{x}\n" for name, (x, y) in PLACES.items())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model_dir):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_dir, "saved")
    Path("towns.csv").write_text(TABLE, "utf-8")
    return tmp_path


def rows(name):
    return list(csv.DictReader(Path(name).read_text("utf-8").splitlines()))


def test_names_are_printed_written_and_drawn_as_text(capsys, recwarn):
    command = "solve towns.csv --model saved"
    assert main(f"{command} --json --output out.json".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert found == json.loads(Path("out.json").read_text())
    names = found["solution_names"]
    assert sorted(found["solution"]) == [0, 1, 2, 3, 4]
    assert names == [NAMES[i] for i in found["solution"]]

    assert main(f"{command} --output out.csv --plot out.svg".split()) == 0
    [listed] = csv.reader([capsys.readouterr().out.split("tour: ")[1]], skipinitialspace=True)
    assert listed == names
    stops = rows("out.csv")
    assert [row["name"] for row in stops] == [f"'{x}" if x[0] in "=@" else x for x in names]
    assert [(int(row["x"]), int(row["y"])) for row in stops] == [PLACES[x] for x in names]
    assert sum(float(row["distance_to_next"]) for row in stops) == pytest.approx(found["objective"])
    assert list(read_points("out.csv").names) == names
    assert all(name in Path("out.svg").read_text("utf-8") for name in names)
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_each_name_is_drawn_at_its_point():
    [axes] = plots.plot_tours([list(PLACES.values())], [range(5)], [""], [NAMES]).axes
    assert {text.get_text(): tuple(text.xy) for text in axes.texts} == PLACES


def test_standard_input_is_read_once_and_its_ids_number_the_tour(monkeypatch, capsys):
    table = "".join(f"{i}0 {y} {x}\n" for i, (x, y) in enumerate(PLACES.values(), 1))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode("utf-16"))))
    flags = "--columns id,y,x --json --output out.tour"
    assert main(f"solve - --model saved {flags}".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["solution"] == jaxseq.solve(list(PLACES.values()), model="saved").solution
    ids = Path("out.tour").read_text().split()[-7:-2]
    assert ids == found["solution_names"] == [f"{i + 1}0" for i in found["solution"]]


def test_packed_items_keep_their_names():
    jaxseq.save_model("packer", knapsack_model())
    Path("kit.csv").write_text("-tent\t9\t1,250\nanvil\t1\t90\n")
    flags = "--columns name,value,weight --decimal comma --capacity 2 --seed 3 --output out.csv"
    assert main(f"solve kit.csv --model packer {flags}".split()) == 0
    assert Path("out.csv").read_text() == "instance,item,name,weight,value\n0,0,'-tent,1.25,9\n"


def test_routes_and_triangles_have_a_row_for_each_point():
    Path("made.vrp").write_text(cvrplib_text([[0, 0], [1, 2], [3, 4]], [0, 5, 6], 9))
    tasks.named("cvrp").layouts[".csv"].write(
        Path("out.csv"), [read_cvrplib("made.vrp")], [[[2], [1]]]
    )
    assert Path("out.csv").read_text() == "route,point,id,x,y,demand\n0,2,3,3,4,6\n1,1,2,1,2,5\n"
    tasks.named("delaunay").layouts[".csv"].write(
        Path("out.csv"), [read_points("towns.csv")], [[[0, 1, 4]]]
    )
    assert [row["triangle"] + row["point"] for row in rows("out.csv")] == ["00", "01", "04"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve towns.csv --model saved --output towns.csv", "will not be overwritten"),
        ("solve towns.csv --model saved --output link.csv", "will not be overwritten"),
        ("solve - --model saved --output towns.csv", "will not be overwritten"),
        ("solve . --model saved --output towns.csv", "will not be overwritten"),
        ("solve towns.csv --model saved --output saved/model.json", "will not be overwritten"),
        ("solve towns.csv --model saved --columns a,b", "must say which columns"),
        ("solve - --model saved --columns x,y", "standard input, line 2"),
        ("evaluate saved --data towns.csv --columns x,y", "towns.csv, line 2"),
        ("evaluate saved --decimal comma", "for a file given as --data"),
    ],
)
def test_nothing_is_written_over_an_input(folder, monkeypatch, capsys, command, cause):
    Path("link.csv").symlink_to("towns.csv")
    before = snapshot(folder)
    with Path("towns.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert snapshot(folder) == before


@pytest.mark.parametrize("experiment", ["tsp", "knapsack"])
def test_train_gives_no_advice_that_only_solve_can_follow(capsys, experiment):
    Path("items.csv").write_text("item,weight,value\ntent,5,10\nrope,2,3\n")
    assert main(["train", experiment, "--config.data=items.csv"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "items.csv" in line
    assert "not tables" in line
    assert "--" not in line


def test_the_example_is_twenty_named_places_on_the_globe():
    places = read_points(Path(__file__).parents[2] / "examples" / "cities.csv")
    london, paris = (np.array(places.names.index(name)) for name in ("London", "Paris"))
    assert (places.size, round(float(places.distances(london, paris)), -1)) == (20, 340)
    with pytest.raises(jaxseq.InputError, match="points in a plane"):
        write_dataset("out.txt", [places], [None])
