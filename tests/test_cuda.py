"""XLA's CUDA compiler needs no card. CI sets JAXSEQ_REQUIRE_CUDA where it has installed that."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAM = """
%body (x: f32[]) -> f32[] {
  %a = f32[] fusion(%x), kind=kLoop, calls=%fused
  ROOT %b = (f32[], s8[4]{0}) custom-call(%a), custom_call_target="gemm"
}
%short (x: f32[]) -> f32[] {
  ROOT %c = f32[] copy(%x)
}
ENTRY %main (x: f32[]) -> f32[] {
  %x = f32[] parameter(0)
  %w = f32[] while(%x), condition=%short, body=%body, backend_config={"known_trip_count":{"n":"7"}}
  %u = f32[] while(%w), condition=%short, body=%body
  ROOT %i = f32[] conditional(%p, %u, %u), branch_computations={%short, %body}
}
"""


def test_launches_count_each_trip_of_a_loop_and_the_longer_branch(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    assert importlib.import_module("benchmarks.speed.h100").launches(PROGRAM) == 7 * 2 + 3 + 2


@pytest.mark.slow
def test_the_main_step_compiles_for_an_h100_in_few_launches(tmp_path):
    if not (importlib.util.find_spec("jax_cuda13_plugin") or os.getenv("JAXSEQ_REQUIRE_CUDA")):
        pytest.skip("XLA's CUDA compiler is not installed")
    code = "import json; from benchmarks.speed.compiled import preset"
    command = [sys.executable, "-c", f"{code}; print(json.dumps(preset('tsp paper size=50')))"]
    plain = {key: x for key, x in os.environ.items() if not key.startswith(("JAX_", "XLA_"))}
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")  # So jaxseq is the installed one.
    printed = subprocess.check_output(command, cwd=tmp_path, env=plain | {"JAX_PLATFORMS": "cpu"})
    phases = json.loads(printed.splitlines()[-1])
    assert phases["last"].keys() == {"1", "4"}
    for found in phases["last"].values():
        assert 500 < found["launches"] < 2500
        assert found["gib"] < 1
