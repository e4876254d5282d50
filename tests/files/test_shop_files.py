import json
from fractions import Fraction

import numpy as np
import pytest

from jaxseq import InputError, tasks
from jaxseq.files.inputs import Input
from jaxseq.solver.preparation import task_posed
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.shops.schedules import read_schedule, write_schedules
from jaxseq.tasks.shops.task import JobShops

ROUTES, TIMES = [[1, 2, 3], [3, 1, 2]], [[5, 7, 9], [4, 6, 8]]
STANDARD = "2 3\n1 5 2 7 3 9\n3 4 1 6 2 8\n"
MATRICES = "5 7 9\n4 6 8\n", "1 2 3\n3 1 2\n"
TAILLARD = (
    "Nb of jobs, Nb of Machines, Time seed, Machine seed, Upper bound, Lower bound\n"
    "    2    3 840612802 398197754   31   21\nTimes\n{}Machines\n{}".format(*MATRICES)
)
ROWS = ["A,1,1,5", "A,2,2,7", "A,3,3,9", "B,1,3,4", "B,2,1,6", "B,3,2,8"]
HEADER = "job,operation,machine,duration"
NAMED = f"{HEADER}\n=x,cut,saw,0.1\n=x,turn,lathe,0.2\n=x,turn,mill,0.7\ny,cut,saw,0.2\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="shop.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def read(path, **options):
    return JobShops().read(Input(path, **options))


def as_written(shop):
    return [[{shop.machines[m]: t for m, t in choices} for choices in job] for job in shop.jobs]


@pytest.mark.parametrize(
    ("text", "settles_it"),
    [
        (STANDARD, True),
        (f"#++++\n# instance small\n# 2x3 (Table 1, instance 5)\n{STANDARD}# 31 is best\n", True),
        (f" instance small\n +++++\n Somebody's 2x3 instance\n{STANDARD} +++++\n", True),
        (STANDARD.replace(" ", ";").replace("2;3\n", "2;3;;;;\n"), True),
        (TAILLARD, True),
        ("2 3\n" + "".join(MATRICES), False),
        ("2 3\n" + "".join(MATRICES[::-1]), False),
        ("2\t3\t1\n3 1 1 5 1 2 7 1 3 9\n3 1 3 4 1 1 6 1 2 8\n", True),
        ("2 3\n3 1 1 5 1 2 7 1 3 9\n3 1 3 4 1 1 6 1 2 8\n", True),
        ("\n".join([HEADER, *ROWS]), True),
        ("\n".join([HEADER, *sorted(ROWS, key=lambda row: row[4])]), True),
        ("\n".join([HEADER, "A,op10,3,9", "A,op2,2,7", "A,op1,1,5", *ROWS[3:]]), True),
        ("\n".join(["Job ID,Machine,Time (min)", *(row[:2] + row[4:] for row in ROWS)]), True),
    ],
)
def test_every_layout_gives_the_same_shop(saved, text, settles_it):
    [shop] = read(path := saved(text))
    pairs = zip(ROUTES, TIMES, strict=True)
    assert as_written(shop) == [[{m: t} for m, t in zip(*job, strict=True)] for job in pairs]
    assert not settles_it or task_posed(Input(path), tasks.every()).name == "jobshop"


def test_choices_uneven_jobs_and_machines_from_zero(saved):
    [flexible] = read(saved("2 3 1.5\n1 2 1 5 3 4\n2 1 2 6 1 1 0\n"))
    assert as_written(flexible) == [[{1: 5, 3: 4}], [{2: 6}, {1: 0}]]
    [uneven] = read(saved("2 2\n0 3 1 2.5\n1 4 -1 -1\n"))
    assert as_written(uneven) == [[{0: 3}, {1: Fraction(5, 2)}], [{1: 4}]]


def test_a_folder_skips_what_is_no_shop_but_not_a_broken_one(saved, tmp_path):
    saved(TAILLARD * 2, "both.txt"), saved(STANDARD, "plain")
    saved("name,size,best\nplain,6,31\n", "optima.csv"), saved("Two shops.", "README")
    saved("job,operation,machine,start,end\n0,0,1,0,5\n0,1,2,5,12\n", "answer.csv")
    assert task_posed(Input(tmp_path), tasks.every()).name == "jobshop"
    assert [shop.name for shop in read(tmp_path)] == ["both.txt:1", "both.txt:2", "plain"]
    saved(STANDARD[:-3], "cut")
    with pytest.raises(InputError, match="cut, line 3"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2\n1 1 2 5\n", "line 1: the jobs fit both"),
        ("2 2\n1 2\n2 1\n2 1\n1 2\n", "line 1: either matrix"),
        (STANDARD.replace("2 3\n", "3 3\n"), "3 jobs, but 2 lines"),
        (STANDARD[:-5], "line 3: expected 3 pairs"),
        (STANDARD.replace("1 6", "0 6"), "line 2: there is no machine 3"),
        (STANDARD.replace("7", "-7"), "line 2: the duration '-7' is negative"),
        (STANDARD.replace("7", "nan"), "line 2: 'nan' is not a finite"),
        (TAILLARD[:-6], "2 lines of times and 2 of machines"),
        ("1 3 2\n2 1 1 5 2 1 4\n", "line 2: the line ends before"),
        ("1 3 2\n1 2 1 5 1 4\n", "line 2: an operation lists a machine twice"),
        ("\n".join([HEADER, *ROWS, ROWS[0]]), "line 8: operation 1 of job 'A' has the machine 1"),
        (f"{HEADER}\nA,cut,1,5\nA,turn,2,5\nA,cut,3,5\n", "line 4: .* comes again"),
        (f"{HEADER}\nA,1,1,5\nA,2,,5\n", "line 3: the machine is missing"),
        (f"{HEADER}\nA,1,1,5\n#N/A,2,2,5\n", "line 3: the job is missing"),
        (f"{HEADER}\nA,1,saw,5\nB,1,Saw,5\n", "line 3: 'Saw' may or may not be the machine"),
        (f"{HEADER},release\nA,1,1,5,3\n", "no search can keep to 'release'"),
        ("job,operation,machine\nA,1,1\n", "no column is named duration"),
        ("\n".join(ROWS), "a table needs a header"),
        ("5001 2\n" + "0 1 1 1\n" * 5001, "limit of 10,000 operations"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_shop_is_refused_by_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


def test_the_public_files_have_their_stated_sizes(data):
    if not (data / "jobshop").is_dir():
        pytest.skip("the public job shops are not here")
    rows = [line.split(",") for line in (data / "jobshop/optima.csv").read_text().splitlines()[1:]]
    jobs = {shop.name: len(shop.jobs) for shop in read(data / "jobshop")}
    assert jobs == {row[-1]: int(row[1].split("x")[0]) for row in rows}


def test_a_schedule_is_exact_in_decimals_and_is_read_back(saved, tmp_path):
    [shop], path = read(saved(NAMED)), tmp_path / "schedule.csv"
    order = np.array([(2, 2), (0, 2), (1, 0)])
    report = JobShops().report(shop, Answer(order))
    assert report.solution == [[["saw", 0.2], ["lathe", 0.3]], [["saw", 0]]]
    assert (report.objective, report.details) == (0.5, {"jobs": ["=x", "y"]})
    write_schedules(path, [shop], [report.solution])
    assert path.read_text().splitlines()[:2] == [
        "job,operation,machine,start,end",
        "'=x,cut,saw,0.2,0.3",
    ]
    for start in (path, saved(json.dumps({"solution": report.solution}), "schedule.json")):
        assert read_schedule(start, shop).tolist() == order.tolist()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("=x,cut,saw,0\n=x,turn,mill,0.1", "operation 'cut' of job 'y' is missing"),
        ("=x,cut,saw,0\n=x,turn,mill,0.05\ny,cut,saw,1", "line 3: .* before .* ends at 0.1"),
        ("=x,cut,saw,0\n=x,turn,mill,1\ny,cut,saw,0.05", "line 4: .* on machine saw at 0.1"),
        ("=x,cut,saw,0\n=x,turn,saw,1\ny,cut,saw,2", "line 3: machine 'saw' cannot do"),
        ("=x,cut,saw,0\n=x,turn,mill,1\ny,cut,saw,2\nz,cut,saw,5", "line 5: shop.txt has no"),
        ("=x,cut,saw,0\n=x,cut,saw,1", "line 3: .* has a row further up"),
    ],
)
def test_a_start_that_is_no_schedule_is_refused(saved, rows, cause):
    [shop] = read(saved(NAMED))
    with pytest.raises(InputError, match=cause):
        read_schedule(saved(f"job,operation,machine,start\n{rows}\n", "start.csv"), shop)
