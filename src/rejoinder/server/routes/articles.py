"""The help centre."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1/articles", tags=["Articles"])
