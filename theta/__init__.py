"""Theta's Python client.

from theta import Client

model = Client().train("churn.csv", target="churned", name="churn")
model.predict(frame)
"""

from theta.client import Client
from theta.datasets import Dataset
from theta.errors import JobError, ThetaError, ThetaWarning, UnreachableError
from theta.jobs import Job
from theta.models import Model
from theta.progress import Progress

__all__ = [
    "Client",
    "Dataset",
    "Job",
    "JobError",
    "Model",
    "Progress",
    "ThetaError",
    "ThetaWarning",
    "UnreachableError",
]
