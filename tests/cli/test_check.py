import re

import jax
import jax.numpy as jnp
import pytest

from jaxseq._support import batching
from jaxseq.cli import check, main
from jaxseq.cli.checked_programs import HotPath


@pytest.fixture
def only(monkeypatch):
    monkeypatch.setattr(check, "_CARDS", {})
    monkeypatch.setattr(check, "_SECONDS", 0)

    def offer(function):
        paths = {"toy": HotPath(function, lambda: (jnp.ones(2),), 2, "things")}
        monkeypatch.setattr(check, "training_paths", lambda: paths)
        monkeypatch.setattr(check, "search_paths", dict)

    return offer


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Q critic", "sampling"])
def test_a_real_path_agrees_on_all_devices(name, only, capsys):
    assert main(["check", "--only", name]) == 0
    devices, line = capsys.readouterr().out.splitlines()
    assert devices.startswith("jax 0.")
    assert float(re.fullmatch(rf"{name}.* [\d,]+ \w+/s .* by ([\d.]+)%", line)[1]) < 0.1


@pytest.mark.parametrize("wrong", [1.1, jnp.nan])
def test_devices_that_compute_something_else_fail(wrong, only, capsys):
    def figures(x):
        on_all = batching.AXIS in jax.sharding.get_abstract_mesh().axis_names
        return {"sum": jnp.sum(x) * (wrong if on_all else 1)}, None

    only(figures)
    assert main(["check"]) == 1
    assert "toy differs from the CPU" in capsys.readouterr().err


def test_a_card_that_jax_does_not_use_is_named(only, monkeypatch, tmp_path, capsys):
    only(lambda x: ({"sum": jnp.sum(x)}, None))
    monkeypatch.setattr(check, "platform", lambda: "cpu")
    monkeypatch.setattr(check, "_CARDS", {f"{tmp_path}/card[0-9]": ("an NVIDIA GPU", "cuda")})
    assert main(["check"]) == 0
    (tmp_path / "card0").touch()
    assert main(["check"]) == 1
    assert "has an NVIDIA GPU, but JAX cannot use it" in capsys.readouterr().err


def test_a_name_that_no_path_has_is_refused(only, capsys):
    only(None)
    assert main(["check", "--only", "tyo"]) == 2
    assert "no path's name holds 'tyo'; they are toy" in capsys.readouterr().err
