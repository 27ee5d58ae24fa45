"""HTTPX2 has the same inner workings as HTTPX."""

from crumbs_recorder._integrations.httpx import install

__all__ = ["install"]
