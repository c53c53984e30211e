"""Holds the fake's traffic to GitHub's OpenAPI description, which is not in this repository."""

import json
import os
import re
from functools import cache
from pathlib import Path

# Real, but not among the operations that the description was cut down to.
_UNDESCRIBED = re.compile(r"GET /repos/[^/]+/[^/]+/commits/\w+/comments")
_BLANKS = {"array": [], "boolean": False, "integer": 1, "number": 1, "object": {}, "string": "x"}
_FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.invalid/"}


def reference_description():
    """None without $BENCHFLEET_REFERENCE_DATA."""
    folder = os.environ.get("BENCHFLEET_REFERENCE_DATA")
    return _load(Path(folder, "github", "openapi-subset.json")) if folder else None


@cache
def _load(path):
    return Description(json.loads(path.read_text(), object_hook=_with_null))


def _with_null(node):
    """OpenAPI 3.0's `nullable`, as JSON Schema says it."""
    if node.get("nullable") is not True:
        return node
    if "type" not in node:
        return {"anyOf": [{"type": "null"}, node], "nullable": True}
    enum = {"enum": [*node["enum"], None]} if "enum" in node else {}
    return node | {"type": [node["type"], "null"]} | enum


class Description:
    def __init__(self, document):
        from jsonschema import Draft4Validator

        self._document = document
        self._validator = Draft4Validator(document)
        self._operations = [
            (re.compile(f"{method.upper()} {self._pattern(path)}"), operation)
            for path, operations in document["paths"].items()
            for method, operation in operations.items()
        ]

    def check(self, request, response):
        """Returns the violations, having filled in the required fields that the fake leaves out."""
        call = f"{request.method} {request.path}"
        operation = next((each for path, each in self._operations if path.fullmatch(call)), None)
        if operation is None:
            return [] if _UNDESCRIBED.fullmatch(call) else [f"{call}: no such operation"]
        faults = [*self._request_faults(operation, request), *self._complete(operation, response)]
        return [f"{call}: {fault}" for fault in faults]

    @staticmethod
    def _pattern(path):
        return re.sub(r"{\w+}", "[^/]+", path.replace("{ref}", "(?:heads/.+|[^/]+)"))

    def _request_faults(self, operation, request):
        parameters = map(self._resolved, operation.get("parameters", []))
        schemas = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        for name, text in request.query.items():
            if name not in schemas:
                yield f"no parameter {name}"
                continue
            is_number = schemas[name].get("type") == "integer" and text.isdecimal()
            yield from self._faults(name, int(text) if is_number else text, schemas[name])
        if schema := self._json_schema(operation.get("requestBody", {})):
            yield from self._faults("request", request.json, schema)
            # The description allows any further field, and GitHub would ignore a misspelt one.
            for name in request.json.keys() - schema["properties"].keys():
                yield f"no field {name}"

    def _complete(self, operation, response):
        described = operation["responses"].get(str(response.status))
        # Any call can be redirected, refused or limited, which the description seldom says.
        if described is None and response.status < 300:
            yield f"never answers {response.status}"
        elif (schema := self._json_schema(described or {})) and response.content != b"":
            response.content = self._filled(response.content, schema)
            yield from self._faults("response", response.content, schema)

    def _faults(self, what, value, schema):
        for error in self._validator.descend(value, schema):
            yield f"{what}{error.json_path[1:]}: {error.message[-200:]}"

    def _json_schema(self, node):
        return self._resolved(node).get("content", {}).get("application/json", {}).get("schema")

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._resolved(self._document["components"][kind][name])

    def _parts(self, schema):
        """The schemas that a value must meet, taking the first of any choice."""
        schema = self._resolved(schema)
        choices = schema.get("oneOf") or schema.get("anyOf") or []
        choices = [each for each in choices if each != {"type": "null"}]
        yield schema
        for part in schema.get("allOf", []) + choices[:1]:
            yield from self._parts(part)

    def _filled(self, value, schema):
        for part in self._parts(schema):
            if isinstance(value, list) and "items" in part:
                value = [self._filled(item, part["items"]) for item in value]
            elif isinstance(value, dict):
                value, fields = dict(value), part.get("properties", {})
                for name in value.keys() & fields.keys():
                    value[name] = self._filled(value[name], fields[name])
                for name in part.get("required", ()) - value.keys():
                    value[name] = self._blank(fields.get(name, {}))
        return value

    def _blank(self, schema):
        for part in self._parts(schema):
            if part.get("nullable"):
                return None
            if "enum" in part:
                return part["enum"][0]
            if "type" in part:
                return self._filled(_FORMATS.get(part.get("format"), _BLANKS[part["type"]]), schema)
        return None
