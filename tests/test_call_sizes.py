"""Off the CPU, each call of `evaluate` fits a device of 16 GB, and is large enough to fill it.

The first call of each command is compiled for one CPU device as if that were a GPU, and not run.
"""

import jax
import pytest

import jaxseq
from jaxseq.solver import decoders, samplers

LIMIT = 0.75 * 16 * 2**30  # JAX takes three quarters of a GPU's memory.


class Compiled(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("convex_hull", {"size": 500, "count": 2000, "reference": "none"}),
        ("tsp_pointer", {"size": 100, "beam": 1000, "count": 500, "reference": "none"}),
        ("tsp_pointer", {"size": 100, "search": "active", "count": 500, "reference": "none"}),
        ("tsp_pointer", {"size": 100, "search": "sample", "reference": "none"}),
    ],
    ids=["beam", "wide beam", "active", "sample"],
)
def test_a_call_fits_in_16_gb(monkeypatch, model, options):
    def compiling(program):
        def compile_only(*arguments):
            use = program.lower(*arguments).compile().memory_analysis()
            raise Compiled(
                sum(getattr(use, f"{x}_size_in_bytes") for x in ("temp", "argument", "output"))
            )

        return compile_only

    def shapes_only(program, *arguments):
        return begin_batch.eval_shape(program, *arguments)

    begin_batch = samplers.begin_batch
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(samplers, "begin_batch", shapes_only)
    for module, name in ((decoders, "decode_batch"), (samplers, "advance_batch")):
        monkeypatch.setattr(module, "batch_mesh", lambda: None)
        monkeypatch.setattr(module, "stand_ins", lambda *_: [])
        monkeypatch.setattr(module, name, compiling(getattr(module, name)))
    with pytest.raises(Compiled) as stop:
        jaxseq.evaluate(model, **options)
    print(f"{stop.value.args[0] / 1e9:.1f} GB")
    assert LIMIT / 50 < stop.value.args[0] < LIMIT
