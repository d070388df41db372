"""Models by name."""

from typing import Any

import graphae.models.recipes  # noqa: F401  (fills the catalogue)
from graphae.messages import unknown
from graphae.models.model import CATALOGUE, Model

TASK_DEFAULTS = {
    "links": "pairgae",
    "clusters": "clustergae",
    "embeddings": "smoothgae",
    "whole graphs": "poolgae",
    "anomalies": "oddgae",
}
# By kind and task, or else by kind.
ROW_DEFAULTS = {
    "table": "ae",
    "table anomalies": "trimmed",
    "table reconstruction": "denoising",
    "images": "conv",
    "series": "lstm",
}


def make_model(name: str, **settings: Any) -> Model:
    """An unfitted model by its catalogue name. Settings may be given as text."""
    if name.lower() not in CATALOGUE:
        raise unknown("model", name, CATALOGUE)
    return CATALOGUE[name.lower()]().configure(**settings)


def list_models() -> list[dict[str, Any]]:
    """For each model: its name, kind, purpose, paper, abilities, the tasks it is the default of, and settings."""
    return [
        {
            "name": name,
            "kind": model.kind,
            "summary": (model.__doc__ or "").partition("\n")[0],
            "paper": model.paper,
            "speciality": model.speciality or None,
            "abilities": sorted(model.abilities),
            "default_for": [task for task, default in (TASK_DEFAULTS | ROW_DEFAULTS).items() if default == name],
            "settings": {
                setting: {
                    "default": field.default,
                    "help": field.description,
                    "range": str(model.ranges().get(setting, "")) or None,
                }
                for setting, field in model.schema().model_fields.items()
            },
        }
        for name, model in CATALOGUE.items()
    ]
