"""The options that choose and set up a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from graphae.messages import InputError

if TYPE_CHECKING:
    from graphae.models.graph_model import GraphModel


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class SettingOptions:
    settings: Annotated[tuple[str, ...], Parameter(name="--set")] = ()
    """KEY=VALUE, such as epochs=100 or hidden=64,32; repeat for more. `graphae models NAME` lists them."""
    seed: int = 0
    """Seed of every random choice."""
    device: str = "auto"
    """cpu, cuda, or auto: the GPU if there is one."""

    def given(self) -> dict[str, Any]:
        given: dict[str, Any] = {"seed": self.seed, "device": self.device}
        for assignment in self.settings:
            key, equals, value = assignment.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, such as epochs=100, not {assignment!r}")
            given[key.strip().replace("-", "_")] = value.strip()
        return given


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions(SettingOptions):
    model: str = "default"
    """A name from `graphae models`, or a saved .graphae file."""

    def for_task(self, task: str, /, **settings: Any) -> "GraphModel":
        from graphae.tasks.choice import choose_model

        given = self.given() | {key: value for key, value in settings.items() if value is not None}
        return choose_model(self.model, task, **given)

    def paths(self) -> list[Path]:
        """The model file, if one is given: an input that no output may replace."""
        return [path for path in [Path(self.model)] if path.is_file()]
