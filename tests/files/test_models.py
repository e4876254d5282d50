import dataclasses
import shutil

import chex
import jax
import pytest
from helpers import tiny_model

from jaxseq import InputError, load_model, save_model
from jaxseq.networks import PointerNetwork


def test_a_model_comes_back_whole_from_its_folder_or_its_runs(model_dir):
    for folder in (model_dir, model_dir.parent):
        loaded = load_model(folder)
        assert (loaded.policy, loaded.problem) == (tiny_model().policy, tiny_model().problem)
        chex.assert_trees_all_equal(loaded.params, tiny_model().params)


def test_half_precision_weights_come_back(tmp_path):
    params = jax.tree.map(lambda x: x.astype("bfloat16"), tiny_model().params)
    save_model(tmp_path, tiny_model()._replace(params=params))
    chex.assert_trees_all_equal(load_model(tmp_path).params, params, strict=True)


def test_classes_of_the_users_own_must_be_passed_in(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class WithoutGenerate:
        capacity: float = 1.5

    # The name of a built-in class must not be taken for that class.
    policy = type("PointerNetwork", (PointerNetwork,), {})(8)
    save_model(tmp_path, tiny_model()._replace(policy=policy, problem=WithoutGenerate()))
    with pytest.raises(InputError, match=r"policy=\.\.\."):
        load_model(tmp_path)
    with pytest.raises(InputError, match=r"problem=\.\.\."):
        load_model(tmp_path, policy=policy)
    loaded = load_model(tmp_path, policy=policy, problem=WithoutGenerate())
    chex.assert_trees_all_equal(loaded.params, tiny_model().params)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("model.json", b'"width": 8', b'"width": 9', "has shape"),
        ("model.json", b'"width": 8', b'"width": "wide"', "cannot be built"),
        ("model.json", b'"glimpses": 1', b'"glimpses": 0', "has no place"),
        ("model.json", b'"glimpses"', b'"peeks"', "damaged"),
        ("model.json", b'"logit_clip": 10.0', b'"logit_clip": "ten"', "cannot be built"),
        ("model.json", b'"logit_clip": 10.0', b'"logit_clip": NaN', "damaged"),
        ("model.json", b'"size": 5', b'"size": 0', "cannot be built"),
        ("model.json", b'"format": 1', b'"format": 99', "format 99 is unknown"),
        ("model.json", b"}", b"", "not valid JSON"),
        ("weights.safetensors", b"start", b"begin", "start is missing"),
        ("weights.safetensors", b"{", b"", "damaged"),
    ],
)
def test_a_model_that_does_not_add_up_is_refused(model_dir, tmp_path, name, old, new, cause):
    path = shutil.copytree(model_dir, tmp_path / "model") / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)


def test_a_missing_model_is_an_error_and_never_untrained_weights(tmp_path):
    with pytest.raises(InputError, match="no such model folder"):
        load_model(tmp_path / "typo")
    with pytest.raises(InputError, match="no model here"):
        load_model(tmp_path)
