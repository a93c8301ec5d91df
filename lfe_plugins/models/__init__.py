"""The kinds of model that features can be for, each with the small model that guides a search."""

from __future__ import annotations

from typing import Any

from lfe_plugins._utils.checks import one_of
from lfe_plugins.models.base import ModelKind
from lfe_plugins.models.booster import Booster
from lfe_plugins.models.forest import Forest
from lfe_plugins.models.linear import Linear

KINDS: dict[str, ModelKind] = {kind.name: kind for kind in (Booster(), Forest(), Linear())}
MODELS = tuple(KINDS)

__all__ = ["KINDS", "MODELS", "ModelKind", "kind_of"]


def kind_of(model: Any) -> ModelKind:
    return KINDS[one_of("model", model, MODELS)]
