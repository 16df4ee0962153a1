"""The versioned JSON document that a model is stored and exported as."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from service.errors import InvalidInputError
from service.model.model import Model
from service.model.upgrades import UPGRADES

FORMAT = len(UPGRADES) + 1


def to_document(model: Model) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(model, enc_hook=lambda each: each.tolist())}


def from_document(document: Mapping[str, Any]) -> Model:
    fields = dict(document)
    if (version := fields.pop("format")) not in range(1, FORMAT + 1):
        detail = f"The model has format {version!r}; this release reads up to {FORMAT}."
        raise InvalidInputError("unknown_format", f"{detail} Upgrade Theta.")
    for upgrade in UPGRADES[version - 1 :]:
        fields = upgrade(fields)
    return msgspec.convert(fields, Model, dec_hook=lambda _, cells: np.asarray(cells, np.float64))
