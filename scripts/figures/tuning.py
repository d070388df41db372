"""What tuning gains."""

import graphae as ga
from figures.common import Rows, figure, load
from graphae.models.settings import spelled

TRIALS = 20


def tuning() -> Rows:
    """What tuning gains.

    `graphae tune TASK cora --model NAME --trials 20`, over the declared ranges. For links the figure is the AUC of
    one split's test edges, and for the probe its accuracy; both are means of three fits.
    """
    yield ["Model", "Task", "Defaults", "Tuned", "Settings found"]
    for model, task, metric in [
        ("gae", "links", "auc"),
        ("graphmae", "links", "auc"),
        ("graphmae", "probe", "accuracy"),
    ]:
        found = ga.tune(load("cora"), task, model, trials=TRIALS)
        figures = [figure(found.test, side, metric) for side in ("given", "tuned" if found.settings else "given")]
        settings = " ".join(f"`{setting}={spelled(value)}`" for setting, value in found.settings.items())
        yield [f"`{model}`", task, *figures, settings]


SECTIONS = [tuning]
