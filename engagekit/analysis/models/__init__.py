"""The models, found by name. Each module is imported only when its model is asked for."""

from collections.abc import Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Protocol, TypeAlias, cast

from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Options, Prediction
from engagekit.core.errors import EngagekitError, InputError, MissingExtraError, require_extra

__all__ = [
    "JOINED",
    "Batch",
    "Encoded",
    "Examples",
    "Model",
    "ModelChoice",
    "Options",
    "Prediction",
    "make_model",
    "model_names",
    "named_models",
    "plug_in_modules",
]

GROUP = "engagekit.models"
JOINED = "history+"
_BUILT_IN = {
    # name: (module and class, what it needs from the extra "train")
    "gated": ("gated:Gated", "torch"),
    "gated-published": ("published:GatedPublished", "torch"),
    "mean": ("sensor_free:Mean", ""),
    "median": ("sensor_free:Median", ""),
    "context": ("context:Context", ""),
    "mode": ("sensor_free:Mode", ""),
    "random": ("sensor_free:Random", ""),
    "peer": ("sensor_free:Peer", ""),
    "ridge": ("statistical:Ridge", ""),
    "svm": ("statistical:Svm", ""),
    "forest": ("statistical:Forest", ""),
    "lightgbm": ("statistical:LightGbm", "lightgbm"),
    "deepconvlstm": ("temporal:DeepConvLstm", "torch"),
    "deepconvlstm-attention": ("temporal:DeepConvLstmAttention", "torch"),
    "tinyhar": ("temporal:TinyHar", "torch"),
    "frozen-concat": ("frozen:FrozenConcat", "torch"),
    "frozen-gated": ("frozen:FrozenGated", "torch"),
    "llm": ("llm:FewShot", "httpx"),
    "last": ("history:Last", ""),
    "history": ("history:History", ""),
}


class ScikitEstimator(Protocol):
    def fit(self, features: Any, ratings: Any, /) -> Any: ...

    def predict(self, features: Any, /) -> Any: ...


ModelChoice: TypeAlias = str | ScikitEstimator


def named_models(
    models: ModelChoice | Iterable[ModelChoice] | Mapping[str, ModelChoice],
) -> dict[str, ModelChoice]:
    """An estimator without a name gets that of its class, or in a pipeline that of the last step's."""
    if isinstance(models, Mapping):
        for name, model in models.items():
            if name in _BUILT_IN and model != name:
                raise InputError(f"{name} is the name of a built-in model. Give yours another.")
        return dict(models)
    named: dict[str, ModelChoice] = {}
    for model in cast(Any, [models] if isinstance(models, str) or hasattr(models, "fit") else models):
        if isinstance(model, str):
            named[model] = model
            continue
        first = type(model.steps[-1][1] if hasattr(model, "steps") else model).__name__
        candidates = [first, *(f"{first}-{number}" for number in range(2, len(named) + 2))]
        named[next(name for name in candidates if name not in named)] = model
    return named


def model_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *(point.name for point in entry_points(group=GROUP))]))


def plug_in_modules(names: Iterable[str]) -> list[str]:
    """Where the code of these models is, for those that are not built in."""
    others = {name.removeprefix(JOINED) for name in names} - _BUILT_IN.keys()
    return [point.module for name in others for point in entry_points(group=GROUP, name=name)]


def make_model(name: ModelChoice, options: Options) -> Model:
    """An unfitted model. ``history+NAME`` joins the forecast with that sensor model."""
    if not isinstance(name, str):
        from engagekit.analysis.models.scikit import Scikit

        if isinstance(name, type) or not all(
            hasattr(name, call) for call in ("get_params", "fit", "predict")
        ):
            raise InputError(f"{name!r} is neither a model's name nor a scikit-learn estimator like Ridge().")
        return Scikit(options, name)
    if name.startswith(JOINED):
        from engagekit.analysis.models.history import JoinedHistory

        return JoinedHistory(options, make_model(name.removeprefix(JOINED), options))
    if name in _BUILT_IN:
        where, needs = _BUILT_IN[name]
        try:
            require_extra("train", *needs.split())
        except MissingExtraError as error:
            others = "ridge, svm and forest need nothing more"
            raise MissingExtraError(f"The model {name} is not installed ({others}). {error}") from None
        return cast(Model, EntryPoint(name, f"{__name__}.{where}", GROUP).load()(options))
    for point in entry_points(group=GROUP, name=name):
        try:
            model_class = point.load()
        except (ImportError, AttributeError) as error:
            raise EngagekitError(
                f"The model {name!r} ({point.value}) could not be loaded: {error}. Reinstall its package."
            ) from error
        return cast(Model, model_class(options))
    raise InputError(
        f"There is no model {name!r}. Choose from {', '.join(model_names())}, or {JOINED}NAME. "
        "Repeat --model to give several."
    )
