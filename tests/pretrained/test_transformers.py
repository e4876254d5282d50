"""T5 and Llama against transformers' own logits, and their files."""

import json
import shutil

import jax
import numpy as np
import optax
import pytest
import safetensors.numpy
from helpers import PUBLISHED, flat, published_model, row, snapshot
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import InputError, Model, algorithms, load_model, pretrained, save_model
from jaxseq.cli import main
from jaxseq.decoding import given, replay, rollout
from jaxseq.networks import with_lora, without_lora
from jaxseq.problems import Prompt
from jaxseq.training.stepping import Stepper

KEY, EXPECTED = jax.random.key(0), dict(np.load(PUBLISHED / "expected.npz"))
PAIRS = [("a bad cab", "fed"), ("deaf", "a face")]


def logits(model, tokens=EXPECTED["prompt"], stepping=False):
    policy, params, problem = model
    instance, output = Prompt(tokens, np.array([-1]), 0), EXPECTED["output"]
    decode, actions = (rollout, given(output)) if stepping else (replay, output)
    run = jax.jit(
        lambda w: decode(policy, w, problem, instance, actions, record=lambda s: s.scores)
    )
    return run(params).recorded


def adapted(model):
    policy, params = with_lora(model.policy, model.params, KEY, rank=2)
    lora = jax.tree.map(lambda x: 0.2 * jax.random.normal(KEY, x.shape), params["lora"])
    return Model(policy, params | {"lora": lora}, model.problem)


@pytest.mark.parametrize("name", ["t5", "flan", "llama", "qwen2"])
def test_the_logits_are_those_of_transformers_at_once_and_with_padding_step_by_step(name):
    assert_allclose(logits(published_model(name)), EXPECTED[name], atol=1e-4)
    padded = np.insert(EXPECTED["prompt"], [0, 5, 13, 13], -1)
    assert_allclose(logits(published_model(name), padded, True), EXPECTED[name], atol=1e-4)


@pytest.mark.parametrize("name", ["flan", "qwen2"])
def test_merged_weights_have_the_published_layout_and_compute_the_same(name, tmp_path):
    model = adapted(published_model(name))
    save_model(tmp_path / "adapter", model._replace(params={"lora": model.params["lora"]}))
    assert main(["export", str(tmp_path / "adapter"), "--output", str(tmp_path / "merged")]) == 0
    wanted = logits(model)
    assert np.abs(wanted - EXPECTED[name]).max() > 0.1
    assert_allclose(logits(load_model(tmp_path / "merged")), wanted, atol=1e-3)

    def shapes(folder):
        files = map(safetensors.numpy.load_file, folder.glob("*.safetensors"))
        return {key: x.shape for file in files for key, x in file.items()}

    assert shapes(tmp_path / "merged") == shapes(PUBLISHED / name)
    before = snapshot(tmp_path)
    assert main(["export", str(PUBLISHED / "t5"), "--output", str(tmp_path / "merged")]) == 2
    assert snapshot(tmp_path) == before


def test_a_new_adapter_changes_nothing():
    policy, params, _ = published_model("t5")
    assert_array_equal(flat(without_lora(*with_lora(policy, params, KEY))[1]), flat(params))


def test_an_adapter_refuses_a_base_that_has_changed(tmp_path):
    base = shutil.copytree(PUBLISHED / "llama", tmp_path / "base")
    model = adapted(load_model(base))
    save_model(tmp_path / "adapter", model._replace(params={"lora": model.params["lora"]}))
    assert_array_equal(flat(load_model(tmp_path / "adapter").params), flat(model.params))
    arrays = safetensors.numpy.load_file(base / "model.safetensors")
    arrays["model.norm.weight"] += 1
    safetensors.numpy.save_file(arrays, base / "model.safetensors")
    with pytest.raises(InputError, match="no longer those that this model was made from"):
        load_model(tmp_path / "adapter")


def test_the_stored_sample_of_an_adapter_opens(monkeypatch):
    monkeypatch.chdir(PUBLISHED)  # Its origin is the folder "t5".
    model = load_model("adapter")
    assert (model.policy.rank, model.problem.prefix) == (2, "A: ")
    assert_allclose(logits(model), logits(adapted(published_model("t5"))), atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2"}, "model_type 'gpt2' is not implemented"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_type 'yarn' is not"),
        ({"use_sliding_window": True}, "use_sliding_window 'True' is not"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"auto_map": {"AutoModel": "mine.Model"}}, "auto_map"),
        ({"hidden_act": "gelu"}, "the activation 'gelu' is not"),
        ({"hidden_size": None}, "has no 'hidden_size'"),
        ({"num_hidden_layers": 1}, "model.layers.1.input_layernorm.weight has no place"),
        ({"num_hidden_layers": 3}, "model.layers.2.self_attn.q_proj.weight is missing"),
        ({"intermediate_size": 9}, r"has shape \(12, 16\), not \(9, 16\)"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(changes, cause, tmp_path):
    config = shutil.copytree(PUBLISHED / "llama", tmp_path / "own") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with pytest.raises(InputError, match=cause):
        load_model(config.parent)


def test_pickled_or_cut_weights_are_refused(tmp_path):
    weights = shutil.copytree(PUBLISHED / "t5", tmp_path / "own") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(InputError, match="its weights are damaged"):
        load_model(weights.parent)
    weights.rename(weights.with_name("pytorch_model.bin"))
    with pytest.raises(InputError, match="only safetensors are read"):
        load_model(weights.parent)


def test_frozen_weights_are_arguments_and_the_rest_gets_its_own_gradient():
    policy, params, problem = model = adapted(published_model("llama"))
    batch = pretrained.Tokenizer(model).stack(PAIRS)

    def make(policy):
        return algorithms.supervised(policy, problem, optax.sgd(1.0))

    part = algorithms.with_frozen(make, policy, {"base": params["base"]})
    stepper = Stepper(part, lambda *_: batch, KEY, part.init({"lora": params["lora"]}))
    program, matrix = stepper.trace().lower().as_text(), "tensor<2x16x12xf32>"
    assert matrix in program.partition("func.func public")[2].partition("\n")[0]
    copies = [x for x in program.splitlines() if "dynamic_update_slice" in x or "constant" in x]
    assert not any(x.endswith(matrix) for x in copies)
    stepper.advance(1)
    whole = jax.jit(make(policy).update)(make(policy).init(params), batch, KEY)[0]
    assert list(stepper.state.params) == ["lora"]
    assert_allclose(flat(stepper.state.params), flat(whole.params["lora"]), atol=1e-3)


def test_reinforce_through_unroll_has_the_gradient_of_every_output_summed():
    policy, params, problem = model = published_model("qwen2", max_tokens=2)
    tokenizer, count = pretrained.Tokenizer(model), 4000
    scored = pretrained.with_reward(problem, tokenizer, PAIRS, lambda _, text, __: len(text))
    instance, every = row(tokenizer.stack(PAIRS)), np.indices((20, 20)).reshape(2, -1).T
    every = every[(every[:, 0] != 1) | (every[:, 1] == 0)]  # An end is one output.
    lengths = np.array([len(tokenizer.text(x[: [*x, 1].index(1)])) for x in every])

    def expected(params):
        play = jax.vmap(lambda x: rollout(policy, params, problem, instance, given(x)).log_probs)
        return jax.numpy.exp(play(every).sum(1)) @ lengths

    baseline = algorithms.leave_one_out_baseline()
    algorithm = algorithms.reinforce(policy, scored, optax.sgd(1.0), baseline, samples=count)
    batch = jax.tree.map(lambda x: x[None], instance)
    moved = flat(jax.jit(algorithm.update)(algorithm.init(params), batch, KEY)[0].params)
    exact = flat(jax.jit(jax.grad(expected))(params))
    assert np.linalg.norm(moved - flat(params) - exact) < 0.15 * np.linalg.norm(exact)


def test_shaped_rewards_are_each_tokens_change_in_the_score():
    model = published_model("t5")
    tokenizer = pretrained.Tokenizer(model)
    scored = pretrained.with_reward(model.problem, tokenizer, PAIRS, "edit", shaped=True)
    actions = np.array([*tokenizer.output("fad"), 1, -1])
    played = replay(*model[:2], scored, row(tokenizer.stack(PAIRS)), actions)
    assert_allclose(played.rewards, [1 / 3, 0, 1 / 3, 0, 0], atol=1e-6)
