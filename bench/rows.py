"""The workloads. A new one is one line of ROWS."""

import ast
from dataclasses import dataclass, field
from functools import reduce
from math import factorial

TYPES = ("f64", "f32", "f16", "bf16")
NARROW = ("f16", "bf16")
MATH_TYPES = ("f32", *NARROW)


@dataclass(frozen=True)
class Row:
    """An expression over arrays of one type, uniform in `span`, and the numbers named."""

    name: str
    expression: str
    types: tuple[str, ...] = ("f64", "f32", "bf16")
    numbers: dict[str, float] = field(default_factory=dict)
    span: tuple[float, float] = (-3, 3)
    # What eager torch runs instead, where it has a fused operator for the job.
    torch: str | None = None

    @property
    def arrays(self) -> list[str]:
        nodes = list(ast.walk(ast.parse(self.expression)))
        functions = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        assigned = {ast.unparse(node.targets[0]) for node in nodes if isinstance(node, ast.Assign)}
        return sorted(names - functions - assigned - set(self.numbers))


def horner(degree: int) -> str:
    """The Taylor polynomial of exp(x)."""
    coefficients = [repr(1 / factorial(power)) for power in range(degree, -1, -1)]
    return reduce(lambda inner, next_one: f"mul_add({inner}, x, {next_one})", coefficients)


ROWS = [
    Row("multiply-add", "mul_add(a, b, c)", torch="addcmul(c, a, b)"),
    Row("lerp", "a + t*(b - a)", numbers={"t": 0.3}, torch="lerp(a, b, t)"),
    Row("horner", horner(8)),
    Row("sin", "sin(x)", types=MATH_TYPES),
    Row("exp", "exp(x)", types=MATH_TYPES),
    Row("log", "log(x)", types=MATH_TYPES, span=(0.01, 100)),
    Row("tanh", "tanh(x)", types=MATH_TYPES),
]
# Only the back ends are compared on these.
FORMULAS = [
    Row("swiglu", "g/(1 + exp(-g))*u", types=("f32", "bf16")),
    Row("gelu", "0.5*x*(1 + erf(x*0.7071067811865476))", types=("f32", "bf16")),
    Row(
        "haversine",
        "12742.0*arcsin(sqrt(sin((v-u)*0.5)**2 + cos(u)*cos(v)*sin((b-a)*0.5)**2))",
        types=("f32", "bf16"),
        span=(-0.7, 0.7),
    ),
]
# Only its compilation is timed.
FOUR_FUNCTIONS = Row("four functions", "sin(x)*exp(y) + log(x)*erf(y)")


def select(names: list[str], types: list[str]) -> list[tuple[Row, str]]:
    return [(row, ty) for row in ROWS if row.name in names for ty in row.types if ty in types]
