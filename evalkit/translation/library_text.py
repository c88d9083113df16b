"""Finding, in Python source, the templates of the sentences and phrases that the library writes."""

import ast
import re
from collections.abc import Iterator
from itertools import count, islice, product

from evalkit.translation.phrasebook import split_sentences

# Stands for a value until the placeholders of a sentence are numbered.
_VALUE = "\0"
_PLACEHOLDER = re.compile(r"(?<!\{)\{\w*(?::[,.\w%]+)?\}(?!\})|%[sd]")
# A value straight after a full stop, or before a capital, is a sentence of its own, such as a hint.
_OWN_SENTENCE = re.compile(
    r"(?<=[.?])(?<!\bek\.)(?<!\bitem\.)(?=\0)|(?<=[.?]\0) (?=ek\.)|(?<=\0)(?: (?=[A-Z][a-z ])|(?=[A-Z][a-z]+ ))"
)
_CODE = re.compile(r"\(\?|\\[bdswS]|\S\|\S| \| |^\s*(?:SELECT|INSERT|UPDATE|DELETE|CREATE|PRAGMA|BEGIN)\b")
_MOST_VARIANTS = 32


def templates_in(node: ast.AST) -> Iterator[tuple[int, str]]:
    """The line and template of each sentence or phrase in the strings under a node."""
    if _holds_no_message(node):
        return
    if isinstance(node, ast.expr) and _is_text(node):
        for variant in _variants(node):
            yield from ((node.lineno, template) for template in sentence_templates(variant))
        children = list(_values(node))
    else:
        children = list(ast.iter_child_nodes(node))
    for child in children:
        yield from templates_in(child)


def sentence_templates(text: str) -> Iterator[str]:
    """Text as one template for each sentence that has words.

    >>> list(sentence_templates("\\0 has no setting \\0.\\0 It has: \\0."))
    ['{0} has no setting {1}.', 'It has: {0}.']
    """
    if _CODE.search(text):
        return
    # A phrase that is appended to another, or that another is appended to.
    text = _VALUE + text if re.match(r"[,;:] | [a-z(]", text) else text
    text = text + _VALUE if re.search(r"[^.?!\s] $", text) else text
    text = _OWN_SENTENCE.sub("\n", re.sub(r"\0+", _VALUE, text))
    for sentence, _ in split_sentences(text.strip()):
        has_words = re.search(r"(?<![\w=./-])[A-Za-z][a-z]*\b(?![=(.]\S)", sentence)
        if has_words and (" " in sentence or re.fullmatch(r"[A-Z][a-z]+\.", sentence)):
            yield _numbered(sentence)


def with_values(template: str) -> str:
    """A template with `{}` or `{name}` placeholders, as `sentence_templates` takes it."""
    return _PLACEHOLDER.sub(_VALUE, template)


def _numbered(sentence: str) -> str:
    numbers = count()
    return re.sub(_VALUE, lambda _: f"{{{next(numbers)}}}", sentence.replace("{", "{{").replace("}", "}}"))


def _holds_no_message(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.Attribute(value=ast.Constant(), attr="split"):
            return True
        case ast.Call(func=ast.Attribute(value=ast.Name(id="re" | "regex"))):
            return True
        case ast.Call(func=ast.Name(id="tr" | "trc" | "trn" | "tr_later")):
            return True
    return False


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            return _is_text(node.left) or _is_text(node.right)
        case ast.IfExp():
            return _is_text(node.body) or _is_text(node.orelse)
    return False


def _variants(node: ast.expr) -> list[str]:
    """Each text that an expression can give. A choice within a string gives one for each branch."""
    match node:
        case ast.Constant(value=str(text)):
            return [with_values(text)]
        case ast.FormattedValue():
            return _variants(node.value)
        case ast.IfExp() if _is_text(node):
            return _variants(node.body) + _variants(node.orelse)
        case ast.BinOp(op=ast.Mult()) if _is_text(node.left):
            return ["", *_variants(node.left)]
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()) if _is_text(node):
            choices = product(*map(_variants, _parts(node)))
            return ["".join(choice) for choice in islice(choices, _MOST_VARIANTS)]
    return [_VALUE]


def _values(node: ast.expr) -> Iterator[ast.AST]:
    """The expressions whose values go into a text. They may hold phrases of their own."""
    for part in _parts(node):
        part = part.value if isinstance(part, ast.FormattedValue) else part
        yield from _values(part) if _is_text(part) else [part]


def _parts(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.JoinedStr():
            return node.values
        case ast.BinOp():
            return [node.left, node.right]
        case ast.IfExp():
            return [node.body, node.orelse]
    return []
