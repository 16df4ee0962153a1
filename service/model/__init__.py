"""A trained model, its document, and its predictions."""

from service.model.model import Model
from service.model.prediction import Prediction, PredictOptions, predict

__all__ = ["Model", "PredictOptions", "Prediction", "predict"]
