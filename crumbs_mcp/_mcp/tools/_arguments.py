"""Arguments that several tools share. An empty string means "not given": a nullable type would cost more tokens."""

from typing import Annotated

from pydantic import Field

BundleId = Annotated[str, Field(description="id, prefix, traceparent or latest")]
Time = Annotated[str, Field(description="time, date or age (2h)")]
