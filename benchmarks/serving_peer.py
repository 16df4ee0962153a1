"""The peer: what a careful person writes with FastAPI and scikit-learn, with named columns."""

import os
import pickle
import secrets
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel, create_model

model, names = pickle.loads(Path(os.environ["PEER_MODEL"]).read_bytes())
authorization = f"Bearer {os.environ['PEER_KEY']}"
Row = create_model("Row", **dict.fromkeys(names, (float, ...)))
app = FastAPI()


class Request(BaseModel):
    rows: list[Row]


class Reply(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
async def predict(request: Request, key: Annotated[str, Header(alias="authorization")]) -> Reply:
    if not secrets.compare_digest(key, authorization):
        raise HTTPException(401)
    probabilities = model.predict_proba(np.array([list(vars(r).values()) for r in request.rows]))
    labels = model.classes_[probabilities.argmax(axis=1)]
    return Reply(predictions=labels.tolist(), probabilities=probabilities.tolist())
