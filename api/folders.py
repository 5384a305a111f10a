"""Markdown folders over REST. They travel as zips, so these routes are not made from the catalogue."""

from fastapi import APIRouter

from wikifold.api.rest import PREFIX, Problem

router = APIRouter(prefix=PREFIX, responses={"4XX": {"model": Problem}})
