"""Clusters as users see them: what sets each apart."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from msgspec import Meta, Struct

from service.families.multinomial import MAX_CLASSES
from service.features.terms.text import Word
from service.fields import Count, Figure, Number, Real, Share
from service.model.reports import Silhouette

MAX_TRAITS = 5
MAX_WORDS = 10


class Trait(TypedDict):
    term: str
    mean: Real
    overall: Real


if TYPE_CHECKING:
    Cluster = Mapping[str, Any]
    Evidence = Mapping[str, Any]
else:

    class Cluster(TypedDict):
        cluster: Count
        size: Number
        share: Share
        traits: Annotated[list[Trait], Meta(max_length=MAX_TRAITS)]
        words: Annotated[list[Word], Meta(max_length=MAX_WORDS)]

    class Evidence(TypedDict):
        clusters: Count
        cost: Figure
        silhouette: Silhouette


class Clusters(Struct, frozen=True, forbid_unknown_fields=True):
    # A squared distance is Σ metricⱼ·xⱼ² − 2·score, over the design's columns.
    metric: list[Annotated[float, Meta(ge=0)]]
    descriptions: Annotated[Sequence[Cluster], Meta(min_length=2, max_length=MAX_CLASSES)]
    # For each k that was tried; empty if k was given.
    evidence: Annotated[Sequence[Evidence], Meta(max_length=MAX_CLASSES)]
