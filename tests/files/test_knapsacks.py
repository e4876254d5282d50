import pytest

from jaxseq import InputError
from jaxseq.tasks.knapsack import Inventory, read_knapsacks

BLOCK = "one\nn 3\nc 10\nz 12\ntime 0.00\n1,5,4,1\n2,7,6,1\n3,1,9,0\n-----\n\n"
LAYOUTS = {
    "plain": ("3 10\n5 4\n7 6\n1 9", None),
    "plain with its answer": ("3 10\r\n5 4\r\n7 6\r\n1 9\r\n1 1 0 \r\n", None),
    "kplib": ("\n3\n10\n\n5 4\n7 6\n1 9\n", None),
    "jooken": ("3\n0 5 4\n1 7 6\n2 1 9\n10\n", None),
    "block": (BLOCK, None),
    "another capacity": ("3 99\n5 4\n7 6\n1 9\n", 10),
    "table": ('name,Value,Weight (kg)\n"a, b",5,4\nc,7,6\nd,1,9\n,,\n', "10"),
    "titled": ('sep=,\nMy kit\nitem,weight,value\n"a\nb",4,5\nc,6,7\nd,9,1\nTotal,19,13\n', 10),
    "summed": ("item,weight,value\na,4,5\nb,6,7\nc,9,1\nTotal weight,19,13\n", 10),
    "summed with no label": ("item;weight;value\na;4,0;5\nb;6;7\nc;9;1\n;19,0;13\n", 10),
    "no sum": ("item,weight,value\na,4,5\nb,6,7\nTotal care toothpaste,9,1\n", 10),
    "no name": ("item,weight,value\na,4,5\nb,6,7\n,9,1\n", 10),
    "empty first cell": ("id\tweight\tvalue\tcost\n\t4\t5\t3\nb\t6\t7\t3\nc\t9\t1\t3\n", 10),
    "numbered": ("#,weight_kg,value/weight,Profit in $\n#1,4,0,5\n#2,6,0,7\n#3,9,0,1\n", 10),
    "spreadsheet": ("\ufeffweight;profit\r\n4,0;5\r\n6;7,00\r\n9;1\r\n", 10.0),
}


def read(tmp_path, text, capacity=None):
    (tmp_path / "made").write_bytes(text.encode())
    return read_knapsacks(tmp_path / "made", capacity)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_instance(tmp_path, layout):
    [found] = read(tmp_path, *LAYOUTS[layout])
    assert (found.weights, found.values, found.capacity) == ([4, 6, 9], [5, 7, 1], 10)


def test_a_file_of_blocks_and_a_folder_give_each_instance(tmp_path):
    found = read(tmp_path, BLOCK + BLOCK.replace("one", "two").replace("c 10", "c 4"))
    assert [(one.name, one.capacity) for one in found] == [("one", 10), ("two", 4)]
    (tmp_path / "more").write_text(LAYOUTS["plain"][0])
    assert [one.name for one in read_knapsacks(tmp_path)] == ["one", "two", "more"]


def test_nothing_is_rounded(tmp_path):
    [found] = read(tmp_path, "2 100000000000000000.3\n0.1 100000000000000000.1\n0.2 .2\n")
    assert found.packed_value([0, 1]) == 0.3
    with pytest.raises(ValueError, match="more than the capacity"):
        Inventory("", found.weights, found.values, found.capacity - 1).packed_value([0, 1])
    with pytest.raises(ValueError, match="different items"):
        found.packed_value([1, 1])


@pytest.mark.parametrize(
    ("text", "capacity", "cause"),
    [
        ("2 10\n5 4\n7 -6\n", None, "line 3: the weight '-6' is negative"),
        ("2 10\n-5 4\n7 6\n", None, "line 2: the value '-5' is negative"),
        ("2 -10\n5 4\n7 6\n", None, "line 1: the capacity '-10' is negative"),
        ("2 10\n5 4\n7 nan\n", None, "line 3: 'nan' is not a finite number"),
        ("2 10\n5 4\n7 1e-999999999\n", None, "limit of 100 decimals"),
        ("2 10\n5 4\n7\n", None, "line 3: expected 2 numbers"),
        ("3 10\n5 4\n7 6\n", None, "line 1: the count is 3, but 2 items follow"),
        ("1 10\n5 4\n7 6\n", None, "the count is 1, but 2"),
        ("3 10\n5 4\n7 6\n1 9\n1 1\n", None, "the count is 3, but 4"),
        ("0 10\n", None, "no items"),
        ("# only this\n", None, "no items"),
        ("2\n5 4\n7 6\n", None, "the capacity is missing"),
        ("2\n0 5 4\n1 7 6\n", None, "the capacity is missing"),
        (BLOCK.replace("c 10\n", ""), None, "the capacity is missing"),
        (BLOCK + BLOCK[:-17], None, "line 12: the count is 3, but 2"),
        ("weight,value\n4,5\n", None, "give it with --capacity"),
        ("weight,value\n4,5\n", "ten", "--capacity: 'ten'"),
        ("weight,value\n4,5\n6\n", 10, "line 3: expected weight and value"),
        ("weight,cost\n4,5\n", 10, "a table needs a header"),
        ("weight,value,profit\n4,5,6\n", 10, "more than one column is named value"),
        ("weight;value\n1.530;2,5\n", 10, "line 2: '1.530' is unclear"),
        ("id weight value cost\n4 5 3\n", 10, "line 2: expected weight and value, found 3"),
        ("1,5\n6,7\n", 10, "line 1: '1 5' may be an item.*--columns"),
        ("Gewicht Wert\n1 5\n6 7\n", 10, "line 1: .*a table needs a header"),
        ("4,5\n6,7\n", 10, "a table needs a header"),
        ("weight value\n" + "1 1\n" * 20_001, 10, "over the limit of 20000"),
    ],
    ids=lambda x: str(x)[:30],
)
def test_bad_files_are_refused_with_their_line(tmp_path, text, capacity, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, capacity)
