"""The public surface, as facts that every later release must keep true.

`python tests/test_surface.py` adds the new ones to `surface.txt`. It never removes one.
"""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path

import jaxseq
from jaxseq._support.training_flags import training_parser
from jaxseq.cli import make_parser
from jaxseq.experiments import EXPERIMENTS

RECORD = Path(__file__).with_name("surface.txt")
MODULES = ["jaxseq", *(f"jaxseq.{name}" for name in dir(jaxseq) if name not in jaxseq.__all__)]


def arguments(name, function):
    """What a call must give, and each option. A new option adds a fact and changes none."""
    listed = inspect.signature(function).parameters.values()
    listed = [x for x in listed if x.name != "self" and x.kind != x.VAR_POSITIONAL]
    if dataclasses.is_dataclass(function) and hasattr(function, "setup"):
        listed = [x for x in listed if x.name not in ("parent", "name")]  # Flax's own.
    yield f"{name}({', '.join(x.name for x in listed if x.default is x.empty)})"
    for place, x in enumerate(listed):
        if x.default is not x.empty:
            plain = isinstance(x.default, bool | int | float | str | tuple | None)
            where = "by name" if x.kind == x.KEYWORD_ONLY else f"at {place}"
            yield f"{name} takes {x.name}={repr(x.default) if plain else '...'} {where}"


def members(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("jaxseq")]
    for member in {key for base in own for key in vars(base) if key[0] != "_"}:
        value = inspect.getattr_static(cls, member)
        if member in ("setup", "scope", "name", "parent"):
            continue
        if inspect.isfunction(value) or isinstance(value, classmethod):
            yield from arguments(f"{name}.{member}", getattr(cls, member))
        elif isinstance(value, property):
            yield f"{name}.{member}"


def library():
    for module in map(importlib.import_module, MODULES):
        for name, value in ((f"{module.__name__}.{x}", getattr(module, x)) for x in module.__all__):
            ours = getattr(value, "__module__", "").startswith("jaxseq")
            if ours and inspect.isclass(value):
                yield from members(name, value)
            bare = not ours or getattr(value, "_is_protocol", False) or value is jaxseq.InputError
            yield from [name] if bare else arguments(name, value)


def flags(command, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(f"{command} {name}", inner)
            continue
        for flag in action.option_strings or [action.dest.upper()]:
            choices = [f" {choice}" for choice in action.choices or []] or [""]
            yield from (f"{command} {flag}{choice}" for choice in choices)


def facts():
    found = {*library(), *flags("jaxseq", make_parser())}
    found |= set(flags("jaxseq train EXPERIMENT", training_parser("", "")))
    for name in EXPERIMENTS:
        script = importlib.import_module(f"jaxseq.experiments.{name}")
        found |= {*arguments(f"{script.__name__}.get_config", script.get_config)}
        found |= {*arguments(f"{script.__name__}.train", script.train)}
        config = script.get_config().to_dict()
        found |= {
            f"jaxseq train {name} --config.{k}: {type(v).__name__}" for k, v in config.items()
        }
    for name in ("tsp", "imitation", "sequence_prediction", "later_methods"):  # Copies call these.
        shared = importlib.import_module(f"jaxseq.experiments.{name}")
        for function in shared.__all__:
            path, value = f"{shared.__name__}.{function}", getattr(shared, function)
            found |= {*arguments(path, value)} if callable(value) else {path}
    return found


def recorded():
    return set(RECORD.read_text().splitlines())


def test_all_that_was_released_still_holds():
    assert sorted(recorded() - facts()) == []


def test_all_that_is_public_is_recorded():
    assert sorted(facts() - recorded()) == [], "run python tests/test_surface.py"


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts())))
