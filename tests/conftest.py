import os
import platform
from pathlib import Path

import jax
import pytest
from helpers import tiny_model
from hypothesis import settings

import jaxseq


def configure(**options):
    """For the processes that tests start too, whose bits must equal this one's."""
    for name, value in options.items():
        os.environ[name.upper()] = str(value)
        jax.config.update(name, value)


configure(jax_num_cpu_devices=2, jax_default_matmul_precision="highest")
# The tests' programs run only briefly, so compiling them is most of the time.
configure(jax_disable_most_optimizations=True, jax_traceback_in_locations_limit=0)
# What one run compiles, the next finds here.
PROGRAMS = Path(__file__).parents[1] / ".programs_cache" / platform.node()
configure(jax_compilation_cache_dir=os.getenv("JAX_COMPILATION_CACHE_DIR", str(PROGRAMS)))
configure(jax_persistent_cache_min_compile_time_secs=0)
if jax.__version_info__ < (0, 11):  # Its older code generator compiles in half the time.
    os.environ["XLA_FLAGS"] = f"{os.getenv('XLA_FLAGS', '')} --xla_cpu_use_fusion_emitters=false"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="50 kills, and every paper preset")


@pytest.fixture(scope="session")
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture(scope="session", autouse=True)
def _own_labels(tmp_path_factory):
    os.environ["JAXSEQ_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("JAXSEQ_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "tsplib").is_dir():
        pytest.skip("the public data sets are not here; JAXSEQ_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    jaxseq.save_model(folder, tiny_model())
    return folder
