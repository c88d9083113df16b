"""JSON to Python values and back, with every number kept as it was written."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from typing import Any

import msgspec


class WrittenNumber(float):
    """A number that a float would write differently, such as 1.10 or 1e3."""

    text: str


def _number(text: str) -> float:
    value = float(text)
    if repr(value) == text:
        return value
    written = WrittenNumber(value)
    written.text = text
    return written


def plain(value: Any) -> Any:
    """An array, or an object of some SDK, as lists and dicts. Any other value is returned as it is."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if hasattr(value, "tolist"):
        # Arrays of dicts are what pandas makes of Arrow's lists of structs.
        return without_padding(value.tolist())
    return dict(value) if isinstance(value, Mapping) else value


def without_padding(value: Any, listed: bool = False) -> Any:
    """Drops the null keys of objects in lists: Arrow adds them to give every object the same keys.

    >>> without_padding({"calls": [{"city": "Oslo", "sku": None}], "note": None})
    {'calls': [{'city': 'Oslo'}], 'note': None}
    """
    if type(value) is list:
        return [without_padding(item, True) for item in value]
    if type(value) is dict:
        return {k: without_padding(v, listed) for k, v in value.items() if v is not None or not listed}
    return value


def _encodable(value: Any) -> Any:
    if isinstance(value, WrittenNumber):
        return msgspec.Raw(value.text)
    simpler = plain(value)
    return str(value) if simpler is value else simpler


DECODER = msgspec.json.Decoder(float_hook=_number)
_ENCODER = msgspec.json.Encoder(enc_hook=_encodable, decimal_format="number")
_SURROGATE = re.compile("[\ud800-\udfff]")
# How a list or an object starts, as opposed to text such as "[1] Smith" or "{name} is here".
_OPENING = r"""\s*(\[\s*([\[\]{"']|array\(|np\.str_\(|Document\(\w+=)|\{\s*["'}])"""
# How the replies of SDKs start when they are printed, as pandas does to write them to CSV. The last is LangChain's.
PRINTED_REPLIES = ("ChatCompletion(id=", "ModelResponse(id=", "Response(id=", "Message(id=", "content=")
STRUCTURE = f"^({_OPENING}|{'|'.join(map(re.escape, PRINTED_REPLIES))})"
_STRUCTURE = re.compile(STRUCTURE)
# The end of a printed string, list or object, and the space after it if another item follows at once.
_ITEM_END = re.compile(
    r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\]})]|=\w++(?= ))(\s+(?=['"\[{]|array\(|\w+=))?"""
)


def from_json(text: str | bytes) -> Any:
    """Parses JSON, or raises json.JSONDecodeError. Python's NaN is read as missing."""
    try:
        return DECODER.decode(text)
    except (msgspec.DecodeError, UnicodeEncodeError):
        value = json.loads(text, parse_float=_number, parse_constant=_constant, strict=False)
        return _without_surrogates(value)


def _constant(name: str) -> float | None:
    return None if name == "NaN" else float(name)


def _without_surrogates(value: Any) -> Any:
    # A log that was cut in the middle of an emoji holds half a character, which UTF-8 cannot store.
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    return [_without_surrogates(item) for item in value] if isinstance(value, list) else value


def to_json(value: Any) -> str:
    """Compact JSON, readable in any language.

    >>> print(to_json(from_json('{"city": "\\\\u6771\\\\u4eac", "price": 1.10}')))
    {"city":"東京","price":1.10}
    """
    try:
        return _ENCODER.encode(value).decode()
    except UnicodeEncodeError:
        return _ENCODER.encode(_without_surrogates(value)).decode()


def to_text(value: Any) -> str:
    """Text as it is, a date, UUID or path as it is written, and anything else as JSON."""
    if isinstance(value, str):
        return value
    text = to_json(value)
    return json.loads(text) if text.startswith('"') else text


def structure(cell: Any) -> Any:
    """The list or object that a cell holds as JSON text or as Python prints it; otherwise the cell itself.

    >>> structure("['a', 'b']"), structure("[1] Smith, 2020")
    (['a', 'b'], '[1] Smith, 2020')
    """
    if not isinstance(cell, str):
        return cell if cell is None or type(cell) in (list, dict) else plain(cell)
    if not _STRUCTURE.match(cell):
        return cell
    try:
        return from_json(cell)
    except (ValueError, RecursionError):
        pass
    is_langchain = cell.startswith("content=") and " response_metadata=" in cell
    text = f"Message(type='ai', {cell})" if is_langchain else cell.strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            printed = ast.parse(_ITEM_END.sub(_with_comma, text), mode="eval")
            return ast.literal_eval(_AsLiterals().visit(printed) if "(" in text or "nan" in text else printed)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


def _with_comma(found: re.Match[str]) -> str:
    # NumPy prints no commas between items, and Python would join two such strings into one.
    return found[1] + "," if found[2] else found[0]


class _AsLiterals(ast.NodeTransformer):
    """Reads `array([...])` and `np.str_('a')` as their values, `Name(a=1)` as an object, and `nan` as missing."""

    def visit_Call(self, node: ast.Call) -> Any:
        name = ast.unparse(node.func)
        if node.args:
            return self.visit(node.args[0]) if name == "array" or name.startswith("np.") else node
        if not name[0].isupper():
            return node
        fields = node.keywords
        return ast.Dict(
            [ast.Constant(each.arg) for each in fields], [self.visit(each.value) for each in fields]
        )

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(None) if node.id == "nan" else node
