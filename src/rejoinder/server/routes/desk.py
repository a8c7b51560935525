"""The help desk that the server keeps itself current from."""

from fastapi import APIRouter

from rejoinder.server.bodies import JsonRoute

router = APIRouter(prefix="/v1", tags=["Keeping current"], route_class=JsonRoute)
