"""What each agent and each template has saved."""

from fastapi import APIRouter

from rejoinder.server.bodies import JsonRoute

router = APIRouter(prefix="/v1", tags=["The report"], route_class=JsonRoute)
