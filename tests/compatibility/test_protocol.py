"""The protocol `benchfleet.v1` only grows."""

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

from tests.compatibility.protocol import breaking_changes, descriptors


def test_every_declaration_of_the_release_is_unchanged(release):
    released = FileDescriptorSet.FromString((release.folder / "protocol.binpb").read_bytes())
    assert released.file
    assert breaking_changes(released, descriptors()) == []


def find(files, path):
    """Returns the descriptor at a path such as `message_type/Run/field/id`."""
    found = list(files.file)
    parts = path.split("/")
    for kind, name in zip(parts[::2], parts[1::2], strict=True):
        found = [each for parent in found for each in getattr(parent, kind) if each.name == name]
    [descriptor] = found
    return descriptor


@pytest.mark.parametrize(
    ("path", "attribute", "value"),
    [
        ("message_type/Run", "name", "Other"),
        ("message_type/Run/field/id", "name", "other"),
        ("message_type/Run/field/id", "number", 999),
        ("message_type/Run/field/id", "type", FieldDescriptorProto.TYPE_BYTES),
        ("message_type/Run/field/id", "label", FieldDescriptorProto.LABEL_REPEATED),
        ("message_type/Run/field/head", "type_name", ".benchfleet.v1.Job"),
        ("message_type/Run/nested_type/InputsEntry/field/value", "number", 3),
        ("message_type/AgentMessage/field/hello", "oneof_index", None),
        ("enum_type/State/value/STATE_QUEUED", "number", 999),
        ("enum_type/State/value/STATE_QUEUED", "name", "STATE_OTHER"),
        ("service/ControlService", "name", "Other"),
        ("service/ControlService/method/SubmitRun", "name", "Other"),
        ("service/ControlService/method/SubmitRun", "input_type", ".benchfleet.v1.Job"),
        ("service/ControlService/method/SubmitRun", "server_streaming", True),
        ("service/AgentService/method/Attach", "client_streaming", False),
    ],
)
def test_a_breaking_change_is_found(path, attribute, value):
    changed = descriptors()
    if value is None:
        find(changed, path).ClearField(attribute)
    else:
        setattr(find(changed, path), attribute, value)
    assert breaking_changes(descriptors(), changed)


def test_an_addition_is_no_breaking_change():
    changed = descriptors()
    find(changed, "message_type/Run").field.add(name="other", number=999)
    find(changed, "enum_type/State").value.add(name="STATE_OTHER", number=999)
    find(changed, "service/ControlService").method.add(name="Other")
    assert breaking_changes(descriptors(), changed) == []
