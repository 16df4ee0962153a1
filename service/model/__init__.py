"""Options and a table to a trained model; a model and rows to predictions."""

from service.descent.history import CancelledError, History
from service.model.model import Model
from service.model.options import Label, Options
from service.model.prediction import Prediction, PredictOptions, predict
from service.model.recipe import check
from service.model.scoring import Labelled, score
from service.model.summary import summary
from service.model.terminal import summary_table
from service.model.train import train

__all__ = [
    "CancelledError",
    "History",
    "Label",
    "Labelled",
    "Model",
    "Options",
    "PredictOptions",
    "Prediction",
    "check",
    "predict",
    "score",
    "summary",
    "summary_table",
    "train",
]
