"""A public function's annotations are its definition: they check its input, and make /openapi.json.

The parameters after the first are the input's fields, in camelCase. The return type is the answer's.
"""

import json
from collections.abc import AsyncIterator, Callable, Mapping
from functools import cache
from inspect import getdoc, signature
from types import GenericAlias
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect as kinds

from zomes.api.errors import bad_request

PLAIN = {
    kinds.StrType: "text",
    kinds.BoolType: "true or false",
    kinds.NoneType: "null",
    kinds.IntType: "a whole number",
    kinds.FloatType: "a number",
}


@cache
def input_of(function: Callable[..., object]) -> type[msgspec.Struct]:
    hints = get_type_hints(function, include_extras=True)
    fields = [
        (field.name, hints[field.name], msgspec.NODEFAULT if field.default is field.empty else field.default)
        for field in list(signature(function).parameters.values())[1:]
    ]
    return msgspec.defstruct("Input", fields, kw_only=True, rename="camel", forbid_unknown_fields=True)


def answer_of(function: Callable[..., object]) -> Any:
    """An async iterator is sent as a list."""
    answer = get_type_hints(function, include_extras=True)["return"]
    return GenericAlias(list, get_args(answer)) if get_origin(answer) is AsyncIterator else answer


def purpose_of(function: Callable[..., object]) -> str:
    return getdoc(function) or ""


def checked(
    function: Callable[..., object], given: Mapping[str, Any], *, from_text: bool = False
) -> dict[str, Any]:
    """The keywords to call a function with. `from_text` is for a query string. Raises Refusal."""
    shape = input_of(function)
    if not shape.__struct_fields__:
        return {}
    try:
        return msgspec.structs.asdict(msgspec.convert(given, shape, strict=not from_text))
    except msgspec.ValidationError as error:
        raise bad_request(_complaint(shape, given, from_text) or f"{error}.") from None


def _complaint(shape: type[msgspec.Struct], given: Mapping[str, Any], from_text: bool) -> str | None:
    """Says what is wanted, where msgspec says only what is wrong."""
    fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
    if unknown := [name for name in given if name not in fields]:
        return f"Unknown field {str(unknown[0])[:40]!r}; this function takes {', '.join(fields)}."
    for name, field in fields.items():
        wanted = _in_words(kinds.type_info(field.type))
        if name in given:
            try:
                msgspec.convert(given[name], field.type, strict=not from_text)
            except msgspec.ValidationError:
                return f"{name} must be {wanted}."
        elif field.required:
            return f"{name} is missing. It must be {wanted}."
    return None


def _in_words(kind: kinds.Type) -> str:
    match kind:
        case kinds.Metadata():
            return (kind.extra_json_schema or {}).get("description") or _in_words(kind.type)
        case kinds.UnionType():
            return " or ".join(_in_words(one) for one in kind.types if not isinstance(one, kinds.NoneType))
        case kinds.LiteralType():
            return " or ".join(map(json.dumps, kind.values))
        case kinds.ListType():
            least = f" of at least {kind.min_length}" if kind.min_length else ""
            most = f"{' and' if least else ' of'} at most {kind.max_length}" if kind.max_length else ""
            return f"a list{least}{most}, each {_in_words(kind.item_type)}"
        case kinds.IntType() | kinds.FloatType():
            bounds = [f"{word} {n}" for word, n in (("from", kind.ge), ("up to", kind.le)) if n is not None]
            return " ".join([PLAIN[type(kind)], *bounds])
    return PLAIN.get(type(kind), "an object")
