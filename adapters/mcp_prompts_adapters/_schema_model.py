"""Offer a JSON Schema to a framework that wants a pydantic model, and leave the checks to us."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from ._tools import PromptTool


def schema_model(tool: PromptTool, *, nullable: bool = False) -> type[BaseModel]:
    """A model that shows the tool's schema and lets every call through unchanged.

    `PromptTool.arguments` can then refuse a bad call in words that the model can act on.
    With `nullable`, an optional parameter also takes null.
    """

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow", defer_build=True)

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            schema = tool.schema
            for name, value in schema["properties"].items():
                if nullable and name not in schema["required"]:
                    schema["properties"][name] = {"anyOf": [value, {"type": "null"}]}
            return schema

    return Arguments
