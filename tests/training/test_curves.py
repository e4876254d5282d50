import pytest

from jaxseq.plots import plot_curves, save_figure

FIRST = [{"step": 1, "score": 1.0, "entropy": 0.5}, {"step": 2, "score": 2.0, "entropy": 0.4}]
SECOND = [{"step": 5, "score": 3.0, "validation_score": 4.0}]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.mark.parametrize(
    ("runs", "groups", "names"),
    [
        ([FIRST, SECOND], (), ["run 1", "run 2"]),
        ([FIRST, SECOND], ("a", "b"), ["a", "b"]),
        ({"$_{$": FIRST, "b": SECOND}, (), ["$_{$", "b"]),
    ],
)
def test_several_runs_each_get_a_curve(runs, groups, names, tmp_path):
    figure = plot_curves(runs, groups=groups)
    scores, entropy = figure.axes
    assert [line.get_xydata().tolist() for line in scores.lines] == [[[1, 1], [2, 2]], [[5, 4]]]
    assert legend(figure) == [f"training, {names[0]}", f"validation, {names[1]}"]
    assert (
        entropy.lines[0].get_color() == scores.lines[0].get_color() != scores.lines[1].get_color()
    )
    save_figure(figure, tmp_path / "curves.png")


def test_one_run_shows_both_scores_and_a_sweep_its_groups():
    assert legend(plot_curves(FIRST + SECOND)) == ["training", "validation"]
    figure = plot_curves([{"step": 1, "score": 3.0, "score_each": [1, 2, 6]}], groups=list("aab"))
    assert [line.get_ydata().tolist() for line in figure.axes[0].lines] == [[1.5], [6]]
