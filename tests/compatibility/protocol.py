"""Finds breaking changes between two sets of protobuf descriptors.

Run as a program, it writes the descriptors of the stubs that it can import to stdout.
"""

import pkgutil
import sys
from importlib import import_module

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

import benchfleet_shared.v1


def descriptors():
    found = FileDescriptorSet()
    for module in pkgutil.iter_modules(benchfleet_shared.v1.__path__):
        if module.name.endswith("_pb2"):
            stub = import_module(f"benchfleet_shared.v1.{module.name}")
            stub.DESCRIPTOR.CopyToProto(found.file.add())
    return found


def breaking_changes(old, new):
    """Returns a line for each declaration of `old` that `new` lacks or declares differently."""
    declared = dict(_declarations(new))
    return [
        f"{name} was {form!r}, and is {declared.get(name, 'gone')!r}"
        for name, form in _declarations(old)
        if declared.get(name) != form
    ]


def _declarations(files):
    """Yields each full name with all that a peer relies on. Its file is no part of that."""
    for file in files.file:
        yield from _types(file.package, file.message_type, file.enum_type)
        for service in file.service:
            for method in service.method:
                takes = _payload(method.input_type, method.client_streaming)
                returns = _payload(method.output_type, method.server_streaming)
                yield f"{file.package}.{service.name}.{method.name}", f"rpc {takes} -> {returns}"


def _payload(type_name, is_stream):
    return f"stream {type_name}" if is_stream else type_name


def _types(scope, messages, enums):
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", f"enum value = {value.number}"
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, "map entry" if message.options.map_entry else "message"
        for field in message.field:
            yield f"{name}.{field.name}", _field(field, message)
        yield from _types(name, message.nested_type, message.enum_type)


def _field(field, message):
    label = FieldDescriptorProto.Label.Name(field.label)
    kind = field.type_name or FieldDescriptorProto.Type.Name(field.type)
    form = f"{label} {kind} = {field.number}"
    if field.HasField("oneof_index"):  # An `optional` field has a oneof of its own.
        return f"{form} in oneof {message.oneof_decl[field.oneof_index].name}"
    return form


if __name__ == "__main__":
    sys.stdout.buffer.write(descriptors().SerializeToString())
