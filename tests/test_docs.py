"""The manual against the code. Samples are found by their fences, so a new one is tested too."""

import ast
import contextlib
import doctest
import functools
import importlib
import io
import json
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxseq
from jaxseq._support.training_flags import read_flags, training_parser
from jaxseq.cli import main, make_parser
from jaxseq.experiments import EXPERIMENTS
from jaxseq.runs.config import apply_overrides
from jaxseq.solver.searches import SEARCHES

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/samples/released"
MOVED = {"docs/improvement.md": "docs/solvers.md"}  # Since the release.
MODULES = [name for name in dir(jaxseq) if name not in jaxseq.__all__]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def find(*patterns):
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def docstrings(path):
    kinds = ast.Module, ast.ClassDef, ast.FunctionDef
    nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, kinds)]
    return "\n\n".join(filter(None, map(ast.get_docstring, nodes)))


PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in find("*.md", "docs/**/*.md", "jaxseq/**/*.md", "benchmarks/*.md")
}
TEXTS = PAGES | {
    path.relative_to(ROOT).as_posix(): docstrings(path)
    for path in find("jaxseq/**/*.py", "experiments/*.py", "benchmarks/**/*.py")
}


def samples(text, language):
    return [textwrap.dedent(code) for _, kind, code in FENCE.findall(text) if kind == language]


def test_every_fence_names_a_language_that_these_tests_know():
    for name, text in TEXTS.items():
        kinds = [kind for _, kind, _ in FENCE.findall(text)]
        assert set(kinds) <= {"python", "sh", "text"}, name
        assert 2 * len(kinds) == text.count("```"), name


def check_own_problem(names):
    assert names["order"] == names["better"].solution == [1, 3, 4, 2, 0]  # The shortest first.


def check_improvement(names):
    assert names["found"].feasible


def check_search(names):
    assert names["best"].score == 12


def check_export(names):
    assert sorted(names["tours"][2].tolist()) == list(range(50))


CHECKS = {
    "docs/your-own-problem.md": check_own_problem,
    "docs/solvers.md": check_improvement,
    "docs/search.md": check_search,
    "docs/saved-models.md": check_export,
}
WITH_PYTHON = [name for name, text in TEXTS.items() if samples(text, "python") or ">>> " in text]


SLOW = ("README.md", "docs/search.md", "docs/extending.md", "docs/your-own-problem.md")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name in SLOW else [])
        for name in sorted({*WITH_PYTHON, *CHECKS})
    ],
)
def test_a_pages_python_samples_run_with_nothing_from_another(name, tmp_path, monkeypatch):
    run_samples(name, TEXTS[name], tmp_path, monkeypatch)


def run_samples(name, text, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "examples").symlink_to(ROOT / "examples")
    if "tours.jax" in text:  # As the page does in the shell, with a model that is quicker.
        assert main(["export", "nearest", "--size", "50", "--output", "tours.jax"]) == 0
    names = {"__name__": "__main__"}
    for sample in samples(text, "python"):
        exec(compile(sample, name, "exec"), names)
    prompted = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    assert not doctest.DocTestRunner().run(prompted).failed
    if name in CHECKS:
        CHECKS[name](names)


def test_the_manuals_ruin_keeps_every_other_decision():
    first, *_, last = samples(PAGES["docs/your-own-problem.md"], "python")
    exec(first + last.partition("\n\n\n")[0], names := {"__name__": "__main__"})
    jobs, durations, before = names["RuinedJobs"](), np.ones(5), np.array([3, 0, 4, 1, 2])
    last_kept = []
    for seed in range(5):
        places = jobs.ruin(durations, before, jax.random.key(seed))
        first_out, second_out = sorted(np.flatnonzero(places < 0), key=before.__getitem__)
        last_kept.append(places[2] == 4)
        swapped = before.copy()
        swapped[[first_out, second_out]] = before[[second_out, first_out]]
        places = jobs.step(durations, jobs.step(durations, places, second_out), first_out)
        assert places.tolist() == swapped.tolist()
    assert any(last_kept)


@pytest.mark.slow
def test_the_released_manuals_samples_run(tmp_path_factory, monkeypatch):
    """A page that still opens with the same samples has been run above."""
    pages = sorted(RELEASED.rglob("*.md"))
    assert pages
    for path in pages:
        name, text = path.relative_to(RELEASED).as_posix(), path.read_text("utf-8")
        released = samples(text, "python")
        now = PAGES.get(MOVED.get(name, name), "")
        if samples(now, "python")[: len(released)] != released:
            run_samples(name, text, tmp_path_factory.mktemp("page"), monkeypatch)


@pytest.mark.slow
def test_the_released_example_runs_as_its_docstring_says(tmp_path, monkeypatch):
    script = shutil.copy(RELEASED / "examples/orienteering.py", tmp_path)
    shutil.copy(ROOT / "examples/prizes.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    train, evaluate, solve = commands(f"```sh\n{docstrings(Path(script))}\n```")
    brief = [f"--config.{key}=2" for key in ("steps", "batch_size", "samples", "validation_size")]
    for words in (train + brief, [*evaluate, "--instances=4"], solve):
        assert main(words) == 0, words
    assert Path("trip.png").read_bytes().startswith(b"\x89PNG")


def commands(text):
    """The arguments of each `jaxseq` command in the shell samples, or script in a docstring."""
    lines = "".join(samples(text, "sh")).replace("\\\n", " ").splitlines()
    for line in lines:
        lexer = shlex.shlex(re.sub(r"^\w+=\w+ ", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for part in re.split(r"\0[|&;<>]+\0", "\0".join(lexer)):
            if (words := part.split("\0"))[0].rpartition("/")[2] == "jaxseq":
                yield words[1:]
    for script, flags in re.findall(
        r"^ *python (?:experiments/)?(\w+)\.py(.*)", text, re.MULTILINE
    ):
        if script in EXPERIMENTS:
            yield ["train", script, *shlex.split(flags, comments=True)]


def get_config(experiment, preset="quick"):
    return importlib.import_module(f"jaxseq.experiments.{experiment}").get_config(preset)


def parse(words):
    if words[0] == "train" and words[1].endswith(".py"):
        read_flags(training_parser("jaxseq train", words[1]), words[2:])
        return
    if words[0] == "train" and words[1] in EXPERIMENTS:
        flags = read_flags(training_parser("jaxseq train", words[1]), words[2:])
        apply_overrides(get_config(words[1], flags.preset), flags.overrides)
        return
    try:
        make_parser().parse_args(words)
    except SystemExit:
        assert "--help" in words


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if any(commands(text))])
def test_the_command_lines_parse(name):
    for words in commands(TEXTS[name]):
        parse(words)


# The amounts are cut, so that a run takes seconds. Everything else is as the page has it.
SHORTER = {"steps": 2, "likelihood_steps": 2, "critic_steps": 2, "examples": 64, "buckets": 1}
SHORTER |= {"validation_size": 8, "optimizer": "adam", "width": 8, "batch_size": 4, "layers": 1}
MANUAL = [name for name in PAGES if re.fullmatch(r"docs/[\w-]+\.md", name)]


def test_every_page_has_an_example_before_its_first_section():
    assert [name for name in MANUAL if "```" not in PAGES[name].partition("\n## ")[0]] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [x for x in MANUAL if FENCE.search(PAGES[x])[2] == "sh"])
def test_a_pages_first_commands_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    first = FENCE.search(PAGES[name])
    if first[3].startswith("python -m benchmarks"):
        (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
        subprocess.run([sys.executable, *first[3].split()[1:]], check=True)
        return
    lines = list(commands(first[0]))
    assert lines
    for words in lines:
        if words[0] == "train":
            keys = get_config(words[1]) if words[1] in EXPERIMENTS else ["steps"]
            words += [f"--config.{key}={x}" for key, x in SHORTER.items() if key in keys]
        if piped := re.search(r'echo "(.*)" \| jaxseq', first[3]):
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped[1].encode())))
        assert main(words) == 0, words


@pytest.mark.parametrize(
    "line",
    [
        "cd x && .venv/bin/jaxseq train tsp --config.sise=5  # a comment",
        "echo 'a | b' | jaxseq generate spelling \\\n  --width 3 > out.txt",
    ],
)
def test_a_wrong_command_line_would_be_found(line):
    [words] = commands(f"```sh\n{line}\n```")
    with pytest.raises(jaxseq.InputError, match=r"sise|--width 3 \("):
        parse(words)


@pytest.mark.parametrize("page", ["papers", "concepts", "solvers", "your-own-problem"])
def test_the_dotted_names_exist(page):
    names = re.findall(r"`(?!jax\.)(\w+(?:\.\w+)+)`", PAGES[f"docs/{page}.md"])
    assert names
    for name in names:
        pkgutil.resolve_name(f"jaxseq.{name.removeprefix('jaxseq.')}")


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_help_explains_every_config_key(experiment, capsys):
    """The manual lists no keys, and sends its reader there."""
    with contextlib.suppress(SystemExit):
        main(["train", experiment, "--help"])
    explained = re.findall(r"^(\w+)\b.*\n    \w", capsys.readouterr().out, re.MULTILINE)
    assert sorted(set(get_config(experiment)) - set(explained)) == []


def parsers():
    return make_parser()._actions[-1].choices | {"script": training_parser("", "")}


def test_help_explains_every_flag():
    actions = [action for parser in parsers().values() for action in parser._actions]
    assert [action.dest for action in actions if not action.help] == []


def test_every_command_experiment_and_search_is_in_the_manual():
    commands = make_parser()._actions[-1].choices
    for page, names in {"index": commands, "training": EXPERIMENTS, "search": SEARCHES}.items():
        assert [name for name in names if f"`{name}`" not in PAGES[f"docs/{page}.md"]] == []


def test_the_flags_and_keys_that_the_manual_names_exist():
    """The pages that are left out name the flags of benchmarks and of clusters' programs."""
    pages = [name for name in MANUAL if not re.search("results|performance|devices", name)]
    manual = "".join(FENCE.sub("", PAGES[name]) for name in pages)
    actions = [action for parser in parsers().values() for action in parser._actions]
    flags = {flag for action in actions for flag in action.option_strings} | {"--config"}
    assert set(re.findall(r"[` ](--\w[\w-]+)", manual)) - flags == set()
    keys = {key for name in EXPERIMENTS for key in get_config(name)}
    assert set(re.findall(r"(?:`|--config\.)([a-z_]+)=[a-z\d.]+`", manual)) - keys == set()


@pytest.mark.parametrize("name", ["jaxseq", *(f"jaxseq.{name}" for name in MODULES)])
def test_every_exported_name_can_be_imported(name):
    module = importlib.import_module(name)
    assert [x for x in module.__all__ if getattr(module, x, None) is None] == []


def test_the_api_reference_has_every_public_module():
    shown = re.findall(r"^::: (\S+)$", "\n".join(PAGES.values()), re.MULTILINE)
    families = [f"tasks.{name}" for name in ("datasets", "knapsack", "routes")]
    assert set(shown) == {"jaxseq", *(f"jaxseq.{name}" for name in MODULES + families)}


@functools.cache
def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_work_on_a_code_host():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", FENCE.sub("", text)):
            path = (ROOT / name).parent / target if target else ROOT / name
            assert path.exists(), f"{name}: {target}"
            assert not anchor or anchor in anchors(path), f"{name}: {target}#{anchor}"


@pytest.fixture
def benchmarks(monkeypatch):
    """The module of `python -m benchmarks`, which is no part of the wheel."""
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.__main__")


def test_the_figures_are_what_the_records_give(benchmarks):
    benchmarks.find("report")(check=True)


def test_every_benchmark_is_listed_with_a_line(benchmarks, capsys):
    benchmarks.main()
    lines = dict(line.split(maxsplit=2)[1:] for line in capsys.readouterr().out.splitlines())
    assert {"versus", "public_files", "report"} <= set(lines)
    for name, line in lines.items():
        assert benchmarks.make_parser(benchmarks.find(name)).description.startswith(line)


def test_the_benchmarks_that_pages_and_records_name_parse(benchmarks):
    texts = [*PAGES.values(), *(x.read_text("utf-8") for x in find("benchmarks/**/*.json"))]
    lines = re.findall(r'python -m benchmarks ([a-z][^`"\n]*)', "\n".join(texts))
    assert "versus rl4co" in lines
    for name, *words in map(shlex.split, lines):
        benchmarks.make_parser(benchmarks.find(name)).parse_args(words)


def test_an_entry_of_a_record_is_measured_once(benchmarks, monkeypatch, tmp_path):
    monkeypatch.setattr(benchmarks.records, "FOLDER", tmp_path)
    entries = [("a", "1"), ("b", "2"), ("a", "3")]
    assert [benchmarks.records.once("x", ["files", k], int, x) for k, x in entries] == [1, 2, 1]
    assert json.loads((tmp_path / "x.json").read_bytes())["files"] == {"a": 1, "b": 2}


def test_the_records_name_data_without_its_folder():
    records = find("benchmarks/records/**/*.json")
    assert records
    for path in records:
        assert not re.search(r'"data": "/|[= ]/\w+/', path.read_text("utf-8")), path


def test_the_kept_weights_open_and_name_their_records():
    folders = [path.parent for path in find("benchmarks/models/*/model.json")]
    assert {"hull50", "delaunay10", "tsp20_critic", "spelling10"} <= {x.name for x in folders}
    assert sum(path.stat().st_size for path in find("benchmarks/models/*/*")) < 30e6
    for folder in folders:
        saved = json.loads((folder / "model.json").read_bytes())
        record = json.loads(
            (ROOT / f"benchmarks/records/{saved['info']['record']}.json").read_bytes()
        )
        assert record.get("tests") or record["test"]
        if "origin" not in saved["policy"]["fields"]:  # A slow test fetches that one's base.
            assert jaxseq.load_model(folder).params
