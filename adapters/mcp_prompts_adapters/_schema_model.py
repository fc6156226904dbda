"""Offer a JSON Schema to a framework that wants a pydantic model, and leave the checks to us."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from ._tools import PromptTool


def schema_model(tool: PromptTool, *, strict: bool = False) -> type[BaseModel]:
    """A model that shows the tool's schema and lets every call through unchanged.

    `PromptTool` can then refuse a bad call in words that the model can act on.
    `strict` is for a framework that sends every schema in OpenAI's strict mode.
    """

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow", defer_build=True)

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            schema = tool.schema
            if strict:
                schema["properties"] = {
                    name: _strict(value, name in schema["required"])
                    for name, value in schema["properties"].items()
                }
            return schema

    return Arguments


def _strict(schema: dict[str, Any], required: bool) -> dict[str, Any]:
    """Strict mode has no free-form array or object, and null is its one way to omit a value."""
    if schema["type"] in ("array", "object"):
        about = f"{schema.get('description', '')} (a JSON {schema['type']}, as text)"
        schema = {"type": "string", "description": about.lstrip()}
    return schema if required else {"anyOf": [schema, {"type": "null"}]}
