"""What tuning gains."""

import graphae as ga
from figures.common import CITATIONS, Rows, figure, load

TRIALS = 20


def tuning() -> Rows:
    """What tuning gains.

    `graphae tune TASK GRAPH --model NAME --trials 20`, over the declared ranges. For links the figure is the AUC of
    one split's test edges, and for the probe its accuracy; both are means of three fits.
    """
    yield ["Model", "Task", "Graph", "Defaults", "Tuned", "Settings found"]
    for model, task, name in [("gae", "links", "cora"), ("gae", "links", "citeseer"), ("graphmae", "links", "cora")]:
        found, metric = ga.tune(load(name), task, model, trials=TRIALS), "auc" if task == "links" else "accuracy"
        figures = [figure(found.test, side, metric) for side in ("given", "tuned" if found.settings else "given")]
        settings = ", ".join(f"{setting}={value}" for setting, value in found.settings.items())
        yield [f"`{model}`", task, CITATIONS[name], *figures, settings]


SECTIONS = [tuning]
