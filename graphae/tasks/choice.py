"""From what a task was given as `model=` to the model that it uses."""

from os import PathLike
from pathlib import Path
from typing import Any

from graphae.data.graph import Graph
from graphae.messages import InputError, note
from graphae.models.catalogue import TASK_DEFAULTS, make_model
from graphae.models.graph_model import GraphModel
from graphae.models.model import Model

ModelChoice = str | PathLike[str] | Model | None
MODEL_SUFFIX = ".graphae"


def choose_model(choice: ModelChoice, task: str, /, **settings: Any) -> GraphModel:
    """The model meant by a name, a model file, a model, or None for the task's default.

    Settings that are not None go into a copy of an unfitted model. A fitted one is returned as it is.
    """
    if choice is None or choice == "default":
        note(f"{task}: using the default model, {TASK_DEFAULTS[task]}")
        choice = TASK_DEFAULTS[task]
    if isinstance(choice, str | PathLike):
        choice = _open(choice)
    if not isinstance(choice, GraphModel):
        raise InputError(f"{choice!r} is not a graph model; `graphae models` lists those")
    settings = {setting: value for setting, value in settings.items() if value is not None}
    if not choice.is_fitted:
        return choice.clone(**settings)
    choice.set_params(device=settings.pop("device", choice.device))
    settings.pop("seed", None)  # it still seeds the task
    for setting, value in choice.clone(**settings).get_params().items():
        if value != (fitted := getattr(choice, setting)):
            raise InputError(f"this {choice.name} model is fitted already, with {setting}={fitted}; fit a new one")
    return choice


def fitted_model(choice: ModelChoice, task: str, graph: Graph, /, **settings: Any) -> GraphModel:
    """The chosen model, fitted on `graph` unless it was fitted already."""
    model = choose_model(choice, task, **settings)
    if not model.is_fitted:
        return model.fit(graph)
    for caveat in model.caveats(graph):
        note(caveat)
    return model


def _open(name: str | PathLike[str]) -> Model:
    if isinstance(name, str) and not name.endswith(MODEL_SUFFIX) and not Path(name).parent.parts:
        return make_model(name)
    from graphae.models.file import load_model  # imports torch

    return load_model(name)
