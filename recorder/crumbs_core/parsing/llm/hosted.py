"""Tools that the vendor runs itself, such as web search and remote MCP servers: their outcomes are in the reply."""

from typing import Any

OUTPUT_KEYS = {
    "mcp_call": "output",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "web_search_call": "results",
    "image_generation_call": "revised_prompt",
}
"""For each of OpenAI's items that hold both a call and its outcome, where the output is."""

_MAX_DEPTH = 8


def is_error(output: Any) -> bool:
    """Return whether the content of one of Anthropic's results is an error, or a program that failed."""
    if not isinstance(output, dict):
        return False
    kind = str(output.get("type"))
    return kind.endswith("_tool_result_error") or (
        kind.endswith("execution_result") and bool(output.get("return_code"))
    )


def readable(output: Any, depth: int = 0) -> Any:
    """Return an output without its encrypted and binary parts, which only the model can read."""
    if depth < _MAX_DEPTH and isinstance(output, list):
        return [readable(item, depth + 1) for item in output]
    if depth < _MAX_DEPTH and isinstance(output, dict):
        binary = output.get("type") == "base64"
        return {
            key: readable(held, depth + 1)
            for key, held in output.items()
            if not (key.startswith("encrypted_") or (binary and key == "data"))
        }
    return output
