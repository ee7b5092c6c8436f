"""The confirmWireFormat exchange: the side that listens offers, and the side that connected replies."""

import socket
from typing import Any
from xml.etree import ElementTree

from support.sockets import receive_exactly
from support.spl.types import Type

MAGIC = b"mkoranda"
NAMESPACES = "http://www.ibm.com/xmlns/prod/streams/spl"


def document(schema: Type, punctuations: bool = True, delay: bool = False, **settings: str) -> bytes:
    """What an operator offers. `settings` are format="streams_csv", compression and encoding."""
    root = ElementTree.Element(
        "wireformat",
        {"xmlns": f"{NAMESPACES}/wireFormatType", "xmlns:tt": f"{NAMESPACES}/tupleType", "format": "streams_bin"},
    )
    root.attrib.update(settings)
    for name, present in (("includesPunctuations", punctuations), ("hasDelay", delay)):
        if present:
            root.set(name, "true")
    _add_attributes(ElementTree.SubElement(root, "schema"), schema)
    return b'<?xml version="1.0"?>\n' + ElementTree.tostring(root) + b"\n"


def meaning(text: bytes) -> Any:
    """What a client compares: equal for documents that differ only in spacing, prefixes and defaults."""
    root = ElementTree.fromstring(text)
    options = [root.get(name) for name in ("format", "compression", "encoding")]
    flags = [root.get(name, "false") for name in ("includesPunctuations", "hasDelay")]
    return root.tag, options, flags, [_tree(child) for child in root]


def offer(text: bytes) -> bytes:
    return MAGIC + len(text).to_bytes(4) + text


def reply(refusal: str | None = None) -> bytes:
    message = (refusal or "").encode()
    return MAGIC + bytes([refusal is not None]) + len(message).to_bytes(4) + message


def receive_offer(peer: socket.socket) -> bytes:
    _receive_magic(peer)
    return _receive_text(peer)


def receive_reply(peer: socket.socket) -> str | None:
    """The message of a refusal, or None for an acceptance."""
    _receive_magic(peer)
    status, message = receive_exactly(peer, 1), _receive_text(peer)
    return None if status == b"\0" else message.decode()


def _receive_magic(peer: socket.socket) -> None:
    if (found := receive_exactly(peer, len(MAGIC))) != MAGIC:
        raise ConnectionError(f"expected a handshake, found {found!r}")


def _receive_text(peer: socket.socket) -> bytes:
    return receive_exactly(peer, int.from_bytes(receive_exactly(peer, 4)))


def _tree(element: ElementTree.Element) -> Any:
    return element.tag, element.attrib, [_tree(child) for child in element]


def _add_attributes(parent: ElementTree.Element, tuple_type: Type) -> None:
    for member, name in zip(tuple_type.members, tuple_type.names, strict=True):
        _add_type(ElementTree.SubElement(parent, "tt:attr", name=name), "type", member)


def _add_type(parent: ElementTree.Element, attribute: str, type_: Type) -> None:
    """A scalar goes into an attribute of its parent, and any other type becomes a child."""
    if not type_.members:
        parent.set(attribute, str(type_))
        return
    if attribute in ("keyType", "valueType"):
        parent = ElementTree.SubElement(parent, "tt:" + attribute.removesuffix("Type"))
    element = ElementTree.SubElement(parent, f"tt:{type_.kind}", {"bound": str(type_.bound)} if type_.bound else {})
    if type_.kind == "tuple":
        _add_attributes(element, type_)
        return
    attributes = {"map": ["keyType", "valueType"], "optional": ["type"]}.get(type_.kind, ["elementType"])
    for member_attribute, member in zip(attributes, type_.members, strict=True):
        _add_type(element, member_attribute, member)
