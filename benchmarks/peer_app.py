"""The peer in a minimal FastAPI app, for `benchmarks.http_speed`."""

import cv2
from fastapi import FastAPI, Request
from starlette.concurrency import run_in_threadpool

from benchmarks.peers import yunet
from model_build.evaluation.trials import Opinion

cv2.setNumThreads(0)
app = FastAPI()
judge = yunet()


@app.post("/v1/analyze")
async def analyze(request: Request) -> Opinion:
    return await run_in_threadpool(judge, await request.body())


@app.get("/readyz")
def ready() -> bool:
    return True
