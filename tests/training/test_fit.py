import gzip
import json
import os
import resource
import signal

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import snapshot, tiny_model
from numpy.testing import assert_allclose, assert_array_equal
from tensorboardX.proto.event_pb2 import Event

from jaxseq import InputError
from jaxseq.algorithms import Algorithm, TrainState, leave_one_out_baseline, reinforce
from jaxseq.problems import TSP
from jaxseq.training import (
    bucketed_batches,
    fit,
    generated_batches,
    greedy_validation,
    read_metrics,
    resampled_batches,
    tensorboard_logger,
)
from jaxseq.training.checkpoints import save_checkpoint

KEY = jax.random.key(0)


def init(params):
    return TrainState(jnp.int32(0), params, (), extra=jax.random.key(5))


def update(state, batch, key):
    """Counts steps in the first weight, and mixes every source of randomness into the second."""
    extra, own = jax.random.split(state.extra)
    noise = batch.sum() + jax.random.uniform(key) + jax.random.uniform(own)
    params = state.params + jnp.array([1.0, noise])
    return TrainState(state.step + 1, params, (), extra), {"score": params[0]}


def run(steps, update=update, size=2, **options):
    batches = generated_batches(jax.random.uniform, 3)
    options = {"progress": False} | options
    return fit(Algorithm(init, update), init(jnp.zeros(size)), batches, steps, KEY, **options)


def test_a_resumed_run_has_the_same_bits_typed_keys_included(tmp_path):
    run(3, workdir=tmp_path)
    resumed, straight = run(7, workdir=tmp_path), run(7, log_every=2)
    assert_array_equal(resumed.params, straight.params)
    assert resumed.extra == straight.extra
    assert [row["step"] for row in read_metrics(tmp_path)] == [3, 7]


def test_a_row_holds_the_mean_since_the_row_before(tmp_path):
    run(10, workdir=tmp_path, log_every=4)
    rows = [(row["step"], row["score"]) for row in read_metrics(tmp_path)]
    assert rows == [(4, 2.5), (8, 6.5), (10, 9.5)]


def test_rows_after_the_last_checkpoint_are_not_repeated(tmp_path):
    def interrupt(params):
        if params[0] == 4:
            raise KeyboardInterrupt
        return 0

    options = {"workdir": tmp_path, "log_every": 1, "checkpoint_every": 2}
    with pytest.raises(KeyboardInterrupt):
        run(6, validate=interrupt, validate_every=4, **options)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 4, "sco')
    run(6, **options)
    lines = (tmp_path / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [1, 2, 3, 4, 5, 6]


def test_the_best_weights_are_kept_and_a_stop_on_the_way_leaves_no_trace(tmp_path):
    def best_after(steps):
        seen = []
        run(
            steps,
            workdir=tmp_path,
            validate=lambda params: -abs(params[0] - 4.8),
            validate_every=2,
            on_best=lambda params, step, score: seen.append((float(params[0]), step)),
        )
        return seen

    assert best_after(5) == [(2, 2), (4, 4), (5, 5)]
    assert best_after(5) == [(5, 5)]
    assert best_after(9) == [(4, 4)]


NAN = float("nan")


@pytest.mark.parametrize(
    ("scores", "announced"),
    [
        ([9, 1, 2, 3], [0, 0]),  # Training only does harm.
        ([2, 1, 3, 0], [0, 2, 2]),
        ([1, 1, 1, 1], [1, 1]),
        ([NAN, NAN, 1, NAN], [2, 2]),
        ([NAN, NAN, NAN, NAN], [3]),  # No weights are better, and some must be kept.
        ([[5, 5], [NAN, 6], [0, 7], [6, 6]], [1, 2, 2]),  # A sweep.
    ],
)
def test_the_first_weights_compete_and_nan_does_not(scores, announced):
    seen = []
    run(
        3,
        validate=lambda params: np.array(scores[int(params[0])]),
        validate_every=1,
        on_best=lambda params, step, score: seen.append((params[0], step)),
    )
    assert seen == [(step, step) for step in announced]


@pytest.mark.parametrize(("first_score", "best"), [(9, 0), (NAN, 4)])
def test_the_first_score_counts_after_a_resume(tmp_path, first_score, best):
    seen = []
    for steps in (1, 4):
        run(
            steps,
            workdir=tmp_path,
            validate=lambda params: params[0] or first_score,
            on_best=lambda params, step, score: seen.append((params[0], step)),
        )
    assert seen[-1] == (best, best)


def test_a_state_with_an_empty_array_resumes(tmp_path):
    def counting(state, batch, key):
        return state._replace(step=state.step + 1), {}

    run(2, counting, size=(0, 3), workdir=tmp_path)
    resumed = run(4, counting, size=(0, 3), workdir=tmp_path)
    assert (resumed.step, resumed.params.shape) == (4, (0, 3))


def test_a_loss_that_is_not_finite_stops_the_run_and_the_step_before_is_saved(tmp_path):
    def diverging(state, batch, key):
        return update(state, batch, key)[0], {"loss": jnp.where(state.step < 3, 1.0, jnp.nan)}

    with pytest.raises(FloatingPointError, match="loss became nan at step 4; step 3 is saved"):
        run(6, diverging, workdir=tmp_path)
    assert_array_equal(run(3, diverging, workdir=tmp_path).params, run(3).params)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["3"]


def test_weights_that_a_last_update_ruins_are_not_saved(tmp_path):
    def ruinous(state, batch, key):
        return state._replace(step=state.step + 1, params=state.params / 0), {}

    with pytest.raises(FloatingPointError, match="weights are not finite at step 1"):
        run(1, ruinous, workdir=tmp_path)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["0"]


def test_a_damaged_log_is_named_by_its_line(tmp_path):
    (tmp_path / "metrics.jsonl").write_text('{"step": 1}\n{"st\n')
    with pytest.raises(InputError, match=r"metrics\.jsonl, line 2"):
        run(1, workdir=tmp_path)


def test_an_update_that_does_not_count_its_steps_is_refused():
    with pytest.raises(ValueError, match="must add 1"):
        run(3, lambda state, batch, key: (state, {}))


def test_a_checkpoint_that_cannot_serve_is_refused_by_name(tmp_path):
    run(3, workdir=tmp_path)
    with pytest.raises(InputError, match="already at step 3"):
        run(2, workdir=tmp_path)
    with pytest.raises(InputError, match=r"has shape \(2,\), not \(5,\)"):
        run(4, size=5, workdir=tmp_path)
    for file in (tmp_path / "checkpoints" / "3" / "arrays").rglob("*"):
        if file.is_file():
            file.write_text("damaged")
    with pytest.raises(InputError, match="cannot be read"):
        run(4, workdir=tmp_path)


def test_progress_shows_the_rate_the_time_left_and_the_score(capsys):
    run(2, progress=True, describe_score=lambda score: f"length {score}")
    shown = capsys.readouterr()
    assert not shown.out
    assert all(part in shown.err for part in ("2/2", "steps/s", "left", "length 1.5"))


def test_resampled_batches_draw_whole_instances_from_all_of_the_data():
    ids, doubles = resampled_batches((jnp.arange(5), 2 * jnp.arange(5)), 100)(0, KEY)
    assert set(ids.tolist()) == set(range(5))
    assert_array_equal(doubles, 2 * ids)


@pytest.mark.parametrize(("count", "batch_size"), [(7, 3), (3, 8), (10, 4), (1, 2)])
def test_every_instance_is_equally_likely(count, batch_size):
    draw = resampled_batches(jnp.arange(count), batch_size)
    ids = jax.vmap(draw, (None, 0))(0, jax.random.split(KEY, 4000))
    assert_allclose(np.bincount(ids.ravel()) / ids.size, 1 / count, atol=0.015)


@pytest.mark.slow
def test_a_pointer_network_learns_and_its_loop_and_its_validation_compile_once(tmp_path, caplog):
    policy, params, _ = tiny_model(glimpses=0)
    problem = TSP(8, min_size=6)
    algorithm = reinforce(policy, problem, optax.adam(2e-2), leave_one_out_baseline(), samples=4)
    once = algorithm._replace(update=chex.assert_max_traces(algorithm.update, n=1))
    validate = greedy_validation(policy, problem, generated_batches(problem.generate, 99)(0, KEY))
    compilations = []

    def counting(params):
        score = validate(params)
        compilations.append(caplog.text.count("Compiling"))
        return score

    state, batches = algorithm.init(params), generated_batches(problem.generate, 16)
    options = {"validate_every": 40, "log_every": 7, "checkpoint_every": 50, "progress": False}
    with jax.log_compiles():
        last = fit(once, state, batches, 150, KEY, workdir=tmp_path, validate=counting, **options)
    assert compilations[1] == compilations[-1]  # The first weights are scored before the loop.
    assert [caplog.text.count(f"Compiling jit({name})") for name in ("run", "mean_score")] == [1, 1]
    assert validate(last.params) > validate(state.params) + 0.3
    assert_allclose(read_metrics(tmp_path)[-1]["validation_score"], validate(last.params), 1e-5)


def test_buckets_are_drawn_by_their_size_traced_once_each_and_resume_exactly(tmp_path):
    traced = []

    def count(state, batch, key):
        traced.append(batch.shape)
        params = state.params.at[batch.shape[1] - 1].add(1) + jnp.array([0, 0, batch.sum()])
        return state._replace(step=state.step + 1, params=params), {}

    groups = [jnp.zeros((30, 1)), jnp.ones((10, 2))]
    batches = bucketed_batches(groups, 4, lambda key, x: x + jax.random.uniform(key))
    arguments = Algorithm(init, count), init(jnp.zeros(3)), batches
    straight = fit(*arguments, 400, KEY, progress=False)
    assert traced == [(4, 1), (4, 2)]
    assert abs(straight.params[0] - 300) < 30
    short, long, total = straight.params
    assert_allclose(total, 4 * 0.5 * short + 8 * 1.5 * long, rtol=0.03)
    fit(*arguments, 150, KEY, workdir=tmp_path, progress=False)
    resumed = fit(*arguments, 400, KEY, workdir=tmp_path, progress=False)
    assert_array_equal(resumed.params, straight.params)


def test_ctrl_c_saves_the_step_that_it_finds_and_the_rows_are_as_without_it(tmp_path):
    def press(state, batch, key):
        jax.lax.cond(state.step == 0, lambda: jax.debug.callback(interrupt), lambda: None)
        return update(state, batch, key)

    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt, match="is saved in"):
        run(9, press, workdir=tmp_path, log_every=4)
    [saved] = (tmp_path / "checkpoints").iterdir()
    assert int(saved.name) < 9
    assert signal.getsignal(signal.SIGINT) is handler
    run(9, workdir=tmp_path, log_every=4)
    assert [row["score"] for row in read_metrics(tmp_path)] == [2.5, 6.5, 9]


@pytest.mark.parametrize("damage", ["cut", "missing", "changed"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, caplog, damage):
    run(4, workdir=tmp_path, checkpoint_every=2)
    latest = tmp_path / "checkpoints" / "4"
    if damage == "changed":
        notes = latest / "notes" / "metadata"
        notes.write_text(notes.read_text().replace('"best_step": 0', '"best_step": 1'))
    else:
        files = [file for file in latest.glob("arrays/**/d/*") if file.is_file()]
        for file in files:
            file.unlink() if damage == "missing" else file.write_bytes(file.read_bytes()[:9])
    assert_array_equal(run(6, workdir=tmp_path, checkpoint_every=2).params, run(6).params)
    assert "4 is damaged; resuming from step 2" in caplog.text
    assert [row["step"] for row in read_metrics(tmp_path)] == [2, 4, 6]


def test_a_save_with_no_room_leaves_the_earlier_checkpoints_whole(tmp_path):
    noise = {"noise": jax.random.normal(KEY, (100_000,))}
    save_checkpoint(tmp_path, 1, noise, {})
    before, limits = snapshot(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        with pytest.raises(OSError, match="step 2 was not saved: file too large"):
            save_checkpoint(tmp_path, 2, noise, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert snapshot(tmp_path) == before


def test_a_logger_gets_every_row_and_a_profile_is_written(tmp_path):
    rows = []
    run(5, workdir=tmp_path, log_every=2, on_metrics=rows.append, profile=tmp_path / "trace")
    assert rows == read_metrics(tmp_path)
    [trace] = (tmp_path / "trace").rglob("perfetto_trace.json.gz")
    assert json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]


def test_tensorboard_gets_each_figure_and_each_model_of_a_sweep(tmp_path):
    with tensorboard_logger(tmp_path) as log:
        log({"step": 7, "loss": 1.5, "loss_each": [1.0, 2.0]})
    data, found = next(tmp_path.iterdir()).read_bytes(), {}
    while data:  # A record is a length, a checksum, the event and another checksum.
        end = 12 + int.from_bytes(data[:8], "little")
        event, data = Event.FromString(data[12:end]), data[end + 4 :]
        found |= {x.tag: (event.step, x.simple_value) for x in event.summary.value}
    assert found == {"loss": (7, 1.5), "loss_each/0": (7, 1.0), "loss_each/1": (7, 2.0)}
