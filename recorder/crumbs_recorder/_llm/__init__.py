"""Copies model calls for the helper, which turns them into events. `recorder/spec/model-calls.md` is the contract.

The application reads only as much of a call as it needs to know which bundle and span the next live event belongs to.
"""
