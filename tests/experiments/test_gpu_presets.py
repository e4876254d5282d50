import importlib

import pytest

from jaxseq import InputError, runs
from jaxseq.experiments import tsp

PAPERS = "tsp", "knapsack", "convex_hull", "delaunay", "tsp_supervised", "spelling", "translation"


@pytest.mark.parametrize("name", PAPERS)
def test_a_gpu_preset_has_the_papers_network_and_task_in_a_larger_batch(name):
    get_config = importlib.import_module(f"jaxseq.experiments.{name}").get_config
    gpu, paper = get_config("gpu"), get_config("paper")
    same = "width", "glimpses", "baseline", "critic", "center", "sort", "mask_visited", "algorithm"
    assert [gpu.get(key) for key in same] == [paper.get(key) for key in same]
    assert gpu.batch_size > paper.batch_size


def test_a_script_has_a_gpu_preset_only_if_it_gives_one():
    assert runs.presets(gpu={"steps": 7})("gpu").steps == 7
    with pytest.raises(KeyError, match="gpu"):
        runs.presets()("gpu")
    with pytest.raises(InputError, match="'stpes'; the nearest key is 'steps'"):
        runs.presets(gpu={"stpes": 7})


def test_the_entropy_bonus_is_gone_by_the_middle_of_a_run():
    config = tsp.get_config("gpu")
    bonus = runs.sampling_options(config)["entropy_bonus"]
    found = [bonus(config.steps * quarter // 4) for quarter in range(4)]
    assert found == pytest.approx([config.entropy_bonus, config.entropy_bonus / 2, 0, 0])
