"""What only a process of its own can show: signals, caches and the number of devices."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jaxseq.cli import main

PROGRAM = "import sys, jaxseq.cli; sys.exit(jaxseq.cli.program())"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("xy.txt", np.random.default_rng(0).random((30, 2)))


def started(command, before="", **variables):
    """Python leaves Ctrl-C ignored if the shell did, as it does for a job in the background."""
    before = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{before}"
    words, pipe = [sys.executable, "-c", f"{before}\n{PROGRAM}", *command.split()], subprocess.PIPE
    return subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True, env=os.environ | variables)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_makes_solve_print_and_write_its_best(number):
    often = "from jaxseq.solver import driver; driver._SECONDS_BETWEEN_LINES = 0.1"
    process = started("solve xy.txt --model nearest --seconds 999 --json --output out.json", often)
    next(line for line in process.stderr if line.startswith("search"))
    process.send_signal(number)
    found = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, sorted(found["solution"])) == (0, list(range(30)))
    assert json.loads(Path("out.json").read_text()) == found


@pytest.mark.parametrize("command", ["solve xy.txt", "train tsp"])
def test_ctrl_c_during_the_imports_gives_one_line(command):
    hook = "import sys; sys.addaudithook(lambda event, x: event == 'import' and x[0] == 'jaxlib'"
    process = started(command, f"{hook} and signal.raise_signal(signal.SIGINT))")
    assert (process.communicate()[1], process.returncode) == ("error: interrupted\n", 130)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_on_a_full_disk_the_answer_is_still_printed_and_drawn(model_dir, capsys):
    Path("out.csv").symlink_to("/dev/full")
    name = Path("xy.txt").rename(os.fsdecode(b"caf\xe9.txt"))
    command = f"solve {name} --model {model_dir} --json --output out.csv --plot {name}.svg"
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert len(json.loads(out)["solution"]) == 30
    assert "no space" in err.splitlines()[-1].lower()
    assert Path(f"{name}.svg").stat().st_size


@pytest.mark.slow
def test_train_keeps_its_programs_and_replaces_a_damaged_one(monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    Path("mine.py").write_text(
        "import jax, ml_collections\n"
        "def get_config(preset): return ml_collections.ConfigDict()\n"
        "def train(*_): print(jax.jit(lambda x: x + 1)(1))\n"
    )

    def train():
        return started("train mine.py", JAXSEQ_CACHE="kept").communicate()

    assert train() == ("2\n", "")
    [entry] = Path("kept").rglob("*lambda*-cache")
    entry.write_bytes(b"damaged")
    assert train() == ("2\n", "")
    assert len(entry.read_bytes()) > 100


@pytest.mark.slow
@pytest.mark.parametrize("search", ["reconstruct", "improve"])
def test_a_count_of_rounds_gives_one_answer_on_any_number_of_devices(search):
    command = f"solve xy.txt --model nearest --search {search} --samples 48 --seed 1 --json"
    each = [started(command, JAX_NUM_CPU_DEVICES=count).communicate()[0] for count in "13"]
    one, three = (json.loads(printed)["solution"] for printed in each)
    assert one == three


# As the process ends, it prints the modules that it has, and the functions that it has run.
WATCH = """
import sys, threading, jaxseq.cli
called, main = set(), jaxseq.cli.main
def note(frame, *_): called.add(frame.f_code.co_name)
def watched():
    threading.settrace(note), sys.settrace(note)
    status = main()
    print(*sys.modules, *called, flush=True)
    return status
jaxseq.cli.main = watched
"""


@pytest.mark.slow
@pytest.mark.parametrize("example", ["deliveries.csv --capacity 40", "cities.csv", "workshop.csv"])
def test_a_warm_solve_traces_nothing_imports_little_and_answers_as_the_library(example, capsys):
    name, *flags = example.split()
    shutil.copy(Path(__file__).parents[2] / "examples" / name, name)
    command = " ".join(["solve", name, *flags, "--samples 32 --seed 1 --json"])
    assert main(command.split()) == 0
    expected, seen = json.loads(capsys.readouterr().out)["solution"], []
    for _ in range(2):
        answer, names = started(command, WATCH, JAXSEQ_CACHE="kept").communicate()[0].splitlines()
        assert json.loads(answer)["solution"] == expected
        seen.append(set(names.split()))
    assert "observe" in seen[0]
    assert not seen[1] & {"observe", "optax", "scipy", "chex", "chardet", "jaxseq.algorithms"}


@pytest.mark.slow
def test_no_trace_is_kept_beside_a_users_code(model_dir):
    Path("mine.py").write_text("")
    for flag, keeps in [("--code mine.py", False), ("", True)]:
        process = started(f"solve xy.txt --model {model_dir} {flag}", JAXSEQ_CACHE="kept")
        process.communicate()
        assert (process.returncode, Path("kept/traces").exists()) == (0, keeps)
