"""Generate the suite file's JSON Schema, or with --check say whether it is current.

pydantic's own schema would describe the values after loading. An editor sees them as written: in
their short forms, and with YAML's types where the loader takes every scalar as text.
"""

import enum
import json
import re
import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from pydantic import BeforeValidator, ValidationError
from pydantic.fields import FieldInfo

from benchfleet_shared.readers.formats import FORMATS
from benchfleet_shared.readers.validation import _FOR_FORMATS, check_format
from benchfleet_shared.suite import fields
from benchfleet_shared.suite.fields import Section
from benchfleet_shared.suite.model import SuiteFile
from benchfleet_shared.suite.placement import Cache, Container
from benchfleet_shared.suite.publications import PublishSection
from benchfleet_shared.suite.results import ResultsSection
from benchfleet_shared.suite.triggers import Triggers, _cron

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "benchfleet.schema.json"
KEYS = Path(__file__).with_name("schema_keys.yml")

Schema = dict[str, Any]
NULL: Schema = {"type": "null"}
_NUMBER = r"(\d+(\.\d*)?|\.\d+)\s*"
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_QUANTITIES = {
    get_args(fields.Duration)[1]: (
        rf"(?=.*[1-9])({_NUMBER}([mM][sS]|[smhdSMHD])\s*)+",
        "a duration with its unit, as in 90s or 1h30m",
    ),
    get_args(fields.Percent)[1]: (rf"{_NUMBER}%", "a percentage with its sign, as in 2%"),
    get_args(fields.Size)[1]: (rf"{_NUMBER}[kmgKMG]?([iI]?[bB])?", "a size, as in 80GB"),
}
_INSIDE = r"(?!/)(?!(.*/)?\.(\.|git)(/|$)).+"
_CHECKED_TEXTS = {
    fields.inside_checkout: (rf"(?!\./?$){_INSIDE}", "a path inside the repository"),
    fields.folder: (_INSIDE, "a folder of the repository"),
    _cron: (r"\s*\S+(\s+\S+){4}\s*", "cron's five fields, as in 17 10 * * 1"),
}
# Each with the keys that do not go with it.
_EITHER_KEY: dict[type[Section], dict[str, tuple[str, ...]]] = {
    Container: {"image": ("context", "args"), "dockerfile": ()},
    Cache: {"env": (), "path": ()},
    PublishSection: {
        "branch": ("hub", "type", "secret"),
        "hub": ("branch", "path", "site", "files", "author", "signoff", "allow-shrink"),
    },
}


def either(*forms: Schema) -> Schema:
    flat = [each for form in forms for each in form.get("anyOf", [form])]
    return flat[0] if len(flat) == 1 else {"anyOf": flat}


def text_matching(pattern: str, expected: str) -> Schema:
    # A pattern says nothing of other types, so each is allowed only if such a value could match.
    samples = {"number": "1", "boolean": "true"}
    others = [kind for kind, sample in samples.items() if re.fullmatch(pattern, sample)]
    return {
        "type": ["string", *others] if others else "string",
        "pattern": f"^(?:{pattern})$",
        "patternErrorMessage": f"Expected {expected}.",
    }


def having(key: str) -> Schema:
    return {"required": [key], "properties": {key: {"not": NULL}}}


def contradictions(section: type[Section]) -> list[Schema]:
    """Rules by which one key's value rules out another key."""
    if section is ResultsSection:
        return [
            {"if": having(key), "then": {"properties": {"format": {"enum": [*formats, None]}}}}
            for key, formats in _FOR_FORMATS.items()
        ]
    return [
        {"if": having(key), "then": {"properties": dict.fromkeys(others, False)}}
        for key, others in _EITHER_KEY.get(section, {}).items()
        if others
    ]


def accepts(section: type[Section], value: object) -> bool:
    try:
        section.model_validate(value)
    except ValidationError:
        return False
    return True


def described_in(page: str, *headings: str) -> dict[str, str]:
    """The Meaning and Default columns of the rows that are about a single key."""
    parts = re.split(r"^#+ (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.M)
    bodies = {h.strip("`"): body for h, body in zip(parts[1::2], parts[2::2], strict=True)}
    found = {}
    for heading in headings:
        if heading not in bodies:
            sys.exit(f"docs/{page} has no heading {heading!r}; mend scripts/{KEYS.name}")
        unlinked = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", bodies[heading])
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")]
            for line in re.findall(r"^\|(.*)\|$", unlinked, re.M)
        )
        for row in (dict(zip(header, cells, strict=False)) for cells in rows):
            key = re.fullmatch(r"`([\w-]+)`", row["Key"])
            if key and row["Meaning"] != "See below":
                default = row.get("Default", "")
                note = "" if default in ("", "Required") else f". Default: {default}"
                found[key[1]] = row["Meaning"].removesuffix(".") + note
    return found


class Generator:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {
            "flag": either(
                {"type": "boolean"},
                {"type": "integer", "minimum": 0, "maximum": 1},
                text_matching(
                    "[Tt]rue|[Ff]alse|[Yy]es|[Nn]o|[Oo]n|[Oo]ff|YES|NO|ON|OFF", "true or false"
                )
                | {"type": "string"},
            )
        }
        self._keys = yaml.safe_load(KEYS.read_text())

    def of(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Annotated:
            schema = self.of(arguments[0])
            for note in arguments[1:]:
                schema = narrowed(schema, note)
            return schema
        if origin in (Union, UnionType):
            return either(*map(self.of, arguments))
        if origin is Literal:
            return {"enum": [*(int(each) for each in arguments if each.isdigit()), *arguments]}
        if origin is tuple:
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is dict:
            return self._mapping(*arguments)
        if issubclass(hint, enum.Enum):
            return {"enum": [each.value for each in hint]}
        if issubclass(hint, Section):
            if hint.__name__ not in self.definitions:
                self.definitions[hint.__name__] = with_short_forms(hint, self.section(hint))
            return {"$ref": f"#/definitions/{hint.__name__}"}
        scalars: dict[type, Schema] = {
            NoneType: NULL,
            str: {"type": ["string", "number", "boolean"]},
            bool: {"$ref": "#/definitions/flag"},
            int: text_matching(r"\d+", "a whole number") | {"type": ["integer", "string"]},
            float: {"type": "number"},
        }
        return scalars[hint]

    def section(self, section: type[Section]) -> Schema:
        declared = {field.alias or name: field for name, field in section.model_fields.items()}
        meanings = self._meanings(section.__name__, set(declared))
        properties = {}
        for key, field in declared.items():
            schema = narrowed(self.of(field.annotation), field)
            if (section, key) == (ResultsSection, "metrics"):
                name = self.of(str)
                schema = either(schema, name, {"type": "array", "items": name})
            # Draft 7 ignores whatever stands beside a reference.
            schema = {"allOf": [schema]} if "$ref" in schema else schema
            properties[key] = {"description": f"{meanings[key]}.", **schema}
        whole: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
        if extra := section.__annotations__.get("__pydantic_extra__"):
            whole |= self.of(extra)
        if required := [key for key, field in declared.items() if field.is_required()]:
            whole["required"] = required
        if keys := _EITHER_KEY.get(section):
            whole["oneOf"] = list(map(having, keys))
        if rules := contradictions(section):
            whole["allOf"] = rules
        return whole

    def _mapping(self, key: Any, value: Any) -> Schema:
        schema = {"type": "object", "additionalProperties": self.of(value)}
        names = {word: each for word, each in self.of(key).items() if word.startswith("pattern")}
        return schema | {"propertyNames": names} if names else schema

    def _meanings(self, section: str, keys: set[str]) -> dict[str, str]:
        entry = self._keys.get(section, {})
        in_docs = described_in(*entry["table"]) if "table" in entry else {}
        own: dict[str, str] = entry.get("keys", {})
        for key in sorted(own.keys() - (keys - in_docs.keys())):
            sys.exit(f"{section}.{key} is gone, or in the docs; remove it from scripts/{KEYS.name}")
        for key in sorted(keys - in_docs.keys() - own.keys()):
            sys.exit(f"{section}.{key} has no description; add it to docs/ or scripts/{KEYS.name}")
        return in_docs | own


def narrowed(schema: Schema, note: Any) -> Schema:
    """With one annotation applied. What a schema cannot say is left to `benchctl validate`."""
    if isinstance(note, FieldInfo):
        for each in note.metadata:
            schema = narrowed(schema, each)
        return schema
    if note in (fields.OneOrMany, fields.OneOrManySections):
        return either(schema["items"], schema)
    if isinstance(note, BeforeValidator):
        return text_matching(*_QUANTITIES[note])
    if isinstance(note, fields.Matching):
        return text_matching(note.pattern, note.expected)
    if getattr(note, "func", None) in _CHECKED_TEXTS:
        return text_matching(*_CHECKED_TEXTS[note.func])
    if getattr(note, "func", None) is check_format:
        return {"enum": sorted(FORMATS)}
    if "anyOf" in schema:
        return either(*(narrowed(each, note) for each in schema["anyOf"]))
    if least := getattr(note, "min_length", None):
        return schema | {"minProperties" if schema["type"] == "object" else "minLength": least}
    if "integer" in schema.get("type", ()):
        return schema | {word: getattr(note, n) for n, word in _BOUNDS.items() if hasattr(note, n)}
    return schema


def with_short_forms(section: type[Section], schema: Schema) -> Schema:
    properties = schema["properties"]
    if section is Triggers:
        for key, each in properties.items():
            switches = [on for on in (True, False) if accepts(section, {key: str(on).lower()})]
            forms = [form for form in each["anyOf"] if form != NULL or accepts(section, key)]
            each["anyOf"] = [*forms, {"enum": switches}] if switches else forms
        name = {"enum": [key for key in properties if accepts(section, key)]}
        return either(schema, name, {"type": "array", "items": name})
    forms = [schema]
    for validator in section.__pydantic_decorators__.model_validators.values():
        if validator.info.mode == "before" and isinstance(expanded := validator.func("bare"), dict):
            [key] = expanded
            bare = {k: v for k, v in properties[key].items() if k != "description"}
            forms += [form for form in bare.get("anyOf", [bare]) if form != NULL]
    return either(*forms, *[NULL] * accepts(section, None))


def generate() -> str:
    generator = Generator()
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Generated by `make schema`.",
        "title": "benchfleet suite file",
        **generator.section(SuiteFile),
        "definitions": dict(sorted(generator.definitions.items())),
    }
    return json.dumps(schema, indent=2) + "\n"


def main() -> None:
    wanted = generate()
    if "--check" not in sys.argv[1:]:
        TARGET.write_text(wanted)
    elif not TARGET.exists() or TARGET.read_text() != wanted:
        sys.exit(f"{TARGET.name} does not match the model or the docs; run `make schema`")


if __name__ == "__main__":
    main()
