"""Exact PCA on data larger than RAM."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from . import plot
    from .api.fitting import fit, scan
    from .api.inspecting import outliers, write_report
    from .api.reading import read
    from .api.saved import load, merge, update
    from .api.scoring import project, write_scores
    from .errors import StreamPCAError
    from .estimator import StreamingPCA
    from .model.model import Model
    from .model.moments import Moments
    from .online.decay import Decay
    from .online.window import Window

# Imported on first use, so that nobody pays for scikit-learn or Matplotlib without using them.
_HOMES = {
    "api.fitting": ("fit", "scan"),
    "api.inspecting": ("outliers", "write_report"),
    "api.reading": ("read",),
    "api.saved": ("load", "merge", "update"),
    "api.scoring": ("project", "write_scores"),
    "errors": ("StreamPCAError",),
    "estimator": ("StreamingPCA",),
    "model.model": ("Model",),
    "model.moments": ("Moments",),
    "online.decay": ("Decay",),
    "online.window": ("Window",),
}
_NEEDS = {"StreamingPCA": "sklearn", "plot": "matplotlib"}

__all__ = [
    "Decay",
    "Model",
    "Moments",
    "StreamPCAError",
    "StreamingPCA",
    "Window",
    "fit",
    "load",
    "merge",
    "outliers",
    "plot",
    "project",
    "read",
    "scan",
    "update",
    "write_report",
    "write_scores",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'streampca' has no attribute {name!r}")
    if name == "plot":
        return import_module(".plot", __name__)
    home = next(module for module, names in _HOMES.items() if name in names)
    globals()[name] = getattr(import_module(f".{home}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    """Without the names whose extra is absent, since help() fetches every one."""
    return [name for name in __all__ if name not in _NEEDS or find_spec(_NEEDS[name])]
