"""Text to nodes. Python's parser reads it, and nothing ever runs it."""

from __future__ import annotations

import ast
import io
import keyword
import os
import re
import tokenize
from typing import Any

from .expressions import (
    ConstantNode,
    ExpressionNode,
    VariableNode,
    _no_truth_value,
    _node,
    _operate,
    functions,
)

_MAX_CHARACTERS = 4 << 20
_PIECE_TOKENS = 200

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
# The operators that chain from the left, loosest first.
_LEVELS = {
    "|": 0,
    "^": 1,
    "&": 2,
    "<<": 3,
    ">>": 3,
    "+": 4,
    "-": 4,
    "*": 5,
    "/": 5,
    "//": 5,
    "%": 5,
}
_LEVEL_COUNT = 6
_SEPARATORS = {",", "=", "<", "<=", ">", ">=", "==", "!=", *keyword.kwlist} - {
    "True",
    "False",
    "None",
}


def is_special(name: str) -> bool:
    """Whether `sanitize` forbids a variable of this name."""
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def parse(text: str, sanitize: bool | None) -> ExpressionNode:
    """`sanitize` only picks the errors that numexpr would raise: the grammar is the same."""
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"the expression has more than {_MAX_CHARACTERS} characters")
    if sanitize is None:
        sanitize = os.environ.get("NUMEXPR_SANITIZE", "").strip() != "0"
    reader = _Reader(sanitize)
    try:
        for piece in _pieces(text.strip()):
            reader.read(ast.parse(piece, "<expr>", "eval").body)
    except SyntaxError:
        if sanitize and (found := re.search(r"[;:\[]", text)):
            raise reader.forbidden(repr(found.group())) from None
        raise
    except (RecursionError, MemoryError):  # Python's parser reports a full stack as either.
        raise ValueError("the expression is nested too deeply") from None
    return reader.pieces[-1]


def _pieces(text: str) -> list[str]:
    """Cuts long chains such as `a + b + ...`, whose depth would overflow Python's parser.

    The head of a chain becomes a piece of its own, and `...[n]` stands for piece n in later ones.
    """
    if len(text) <= 4 * _PIECE_TOKENS:
        return [text]
    try:
        lines = io.StringIO(text, newline=None)
        tokens = list(tokenize.generate_tokens(lines.readline))
    except tokenize.TokenError as error:
        raise SyntaxError(error.args[0]) from None
    pieces: list[str] = []
    kept: list[str] = []
    # For each open parenthesis, where in `kept` the current chain of each level starts.
    starts = [[0] * _LEVEL_COUNT]
    after_operand = ended = False
    for token in tokens:
        word = token.string
        ended = ended or (token.type == tokenize.NEWLINE and bool(kept))
        if token.type == tokenize.COMMENT or not word.strip():
            continue
        if ended:
            raise SyntaxError("an expression of several lines needs parentheses round it")
        if word in ("[", "..."):
            raise SyntaxError(f"an expression cannot hold {word!r}")
        if word == "(":
            starts.append([len(kept) + 1] * _LEVEL_COUNT)
        elif word == ")" and len(starts) > 1:
            starts.pop()
        elif word in _SEPARATORS:
            starts[-1] = [len(kept) + 1] * _LEVEL_COUNT
        elif word in _LEVELS and after_operand:
            level = _LEVELS[word]
            start = starts[-1][level]
            if len(kept) - start > _PIECE_TOKENS:
                pieces.append(" ".join(kept[start:]))
                kept[start:] = [f"...[{len(pieces) - 1}]"]
            starts[-1][level + 1 :] = [len(kept) + 1] * (_LEVEL_COUNT - level - 1)
        kept.append(word)
        after_operand = word == ")" or (token.type != tokenize.OP and word not in _SEPARATORS)
    return [*pieces, " ".join(kept)]


class _Reader:
    def __init__(self, sanitize: bool):
        self.sanitize = sanitize
        self.pieces: list[ExpressionNode] = []

    def forbidden(self, what: str) -> Exception:
        error = ValueError if self.sanitize else TypeError
        return error(f"{what} is forbidden in an expression")

    def read(self, root: ast.expr) -> None:
        order = [root]
        for tree in order:
            order += self._operands(tree)
        built: dict[ast.expr, Any] = {}
        for tree in reversed(order):
            built[tree] = self._build(tree, [built.pop(part) for part in self._operands(tree)])
        self.pieces.append(_node(built[root]))

    def _operands(self, tree: ast.expr) -> list[ast.expr]:
        """The parts of `tree` that are values. Refuses all syntax that is not numexpr's."""
        match tree:
            case ast.Constant() | ast.Name():
                return []
            case ast.Subscript(ast.Constant(base)) if base is ... and self.pieces:
                return []
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                return [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return [operand]
            case ast.Attribute(operand, "real" | "imag"):
                return [operand]
            case ast.Call(ast.Name(name), arguments, keywords) if name in functions:
                return [*arguments, *(named.value for named in keywords)]
            case ast.Call(ast.Name(name)) if not is_special(name):
                raise TypeError(f"there is no function {name!r}")
            case ast.BoolOp() | ast.IfExp() | ast.UnaryOp() | ast.Compare(_, [_, _, *_]):
                raise _no_truth_value()
            case ast.Call(ast.Name(name)):
                raise self.forbidden(f"the name {name!r}")
            case ast.Attribute(_, name) | ast.Call(ast.Attribute(_, name)):
                raise self.forbidden(f"the attribute {name!r}")
            case ast.Subscript() | ast.List() | ast.ListComp() | ast.Call(ast.Subscript()):
                raise self.forbidden("'['")
            case ast.Lambda() | ast.NamedExpr() | ast.Dict() | ast.Call(ast.Lambda()):
                raise self.forbidden("':'")
            case ast.BinOp(_, op) | ast.Compare(_, [op]):
                raise TypeError(f"an expression cannot hold the operator {type(op).__name__}")
        raise TypeError(f"an expression cannot hold Python's {type(tree).__name__} syntax")

    def _build(self, tree: ast.expr, operands: list[Any]) -> ExpressionNode | None:
        match tree:
            case ast.Constant(value):
                return None if value is None else ConstantNode(value)
            case ast.Name(name):
                if name in functions:
                    raise TypeError(f"{name!r} is a function, and cannot name a variable")
                if self.sanitize and is_special(name):
                    raise self.forbidden(f"the name {name!r}")
                return VariableNode(name)
            case ast.Subscript(_, ast.Constant(int(piece))):
                return self.pieces[piece]
            case ast.BinOp(_, op) | ast.UnaryOp(op) | ast.Compare(_, [op]):
                return _operate(_OPERATORS[type(op)], *operands)
            case ast.Attribute(_, name):
                return functions[name](*operands)
            case ast.Call(ast.Name(name), arguments, keywords):
                names = [named.arg or "**" for named in keywords]
                named_operands = dict(zip(names, operands[len(arguments) :], strict=True))
                return functions[name](*operands[: len(arguments)], **named_operands)
        raise AssertionError("_operands refuses all other syntax")
