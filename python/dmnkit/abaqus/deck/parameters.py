"""The values of *Parameter. Expressions are interpreted here, and never handed to Python."""

import ast
import math
import operator
import re
from collections.abc import Callable

Value = int | float | str

_LONGEST_EXPRESSION = 2_000
_PLACEHOLDER = re.compile(r"<\s*(\w+)\s*>")
_MATH = ("sin", "cos", "tan", "asin", "acos", "atan", "sqrt", "log", "log10", "exp", "pow")
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _MATH},
    **{function.__name__: function for function in (abs, min, max, int, float)},
}


def _divide(left: float, right: float) -> float:
    if isinstance(left, int) and isinstance(right, int):
        if left % right:
            # Abaqus rounds this down or not, depending on the Python that it came with.
            raise ValueError(f"{left}/{right} divides integers; write {left}./{right}")
        return left // right
    return left / right


def _power(base: float, exponent: float) -> float:
    result = math.pow(base, exponent)
    whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return round(result) if whole else result


_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.Div: _divide,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Parameters:
    """A definition that cannot be evaluated is an error only where the editor needs its value."""

    def __init__(self) -> None:
        self._values: dict[str, Value] = {"pi": math.pi}
        self._failures: dict[str, str] = {}

    def define(self, text: str) -> None:
        """Takes the data lines of one *Parameter block."""
        for line in re.sub(r"\\\s*\n", " ", text).splitlines():
            name, _, expression = (part.strip() for part in line.partition("="))
            try:
                if len(expression) > _LONGEST_EXPRESSION:
                    raise ValueError("it is too long")
                self._values[name] = self._evaluate(ast.parse(expression, mode="eval").body)
            except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
                self._values.pop(name, None)
                self._failures[name] = str(error)

    def substitute(self, text: str) -> str:
        """The text with each <name> replaced. Raises LookupError where there is no value."""
        return _PLACEHOLDER.sub(lambda match: self._text_of(match[1]), text)

    def _text_of(self, name: str) -> str:
        if name in self._values:
            return " ".join(str(self._values[name]).splitlines())
        if name in self._failures:
            raise LookupError(
                f"the parameter <{name}> cannot be evaluated ({self._failures[name]}); "
                "define it by a number or by plain arithmetic"
            )
        raise LookupError(f"the parameter <{name}> is not defined; add it under *Parameter")

    def _evaluate(self, node: ast.AST) -> Value:
        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return value
            case ast.Name(id=name) if name in self._values:
                return self._values[name]
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return self._apply(_OPERATORS[type(sign)], operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return self._apply(_OPERATORS[type(sign)], left, right)
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in _FUNCTIONS:
                return self._apply(_FUNCTIONS[name], *arguments)
        raise ValueError(f"'{ast.unparse(node)[:40]}' is not understood")

    def _apply(self, function: Callable[..., float], *nodes: ast.AST) -> float:
        arguments = [self._evaluate(node) for node in nodes]
        if any(isinstance(argument, str) for argument in arguments):
            raise ValueError("it calculates with text")
        result = function(*arguments)
        if not abs(result) < 1e300:
            raise ValueError("it overflows")
        return result
