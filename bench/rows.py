"""The workloads. A new one is one line of ROWS."""

import ast
from dataclasses import dataclass, field
from functools import reduce
from math import factorial

TYPES = ("f64", "f32", "bf16")


@dataclass(frozen=True)
class Row:
    """An expression over arrays of one type, uniform in `span`, and the numbers named."""

    name: str
    expression: str
    types: tuple[str, ...] = TYPES
    numbers: dict[str, float] = field(default_factory=dict)
    span: tuple[float, float] = (-3, 3)
    # What eager torch runs instead, where it has a fused operator for the job.
    torch: str | None = None
    # What a compiler may make of the expression by fusing a `*` into a `+`.
    fused: tuple[str, ...] = ()
    # Whether the result is one number.
    total: bool = False

    @property
    def arrays(self) -> list[str]:
        nodes = list(ast.walk(ast.parse(self.expression)))
        functions = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        assigned = {ast.unparse(node.targets[0]) for node in nodes if isinstance(node, ast.Assign)}
        return sorted(names - functions - assigned - set(self.numbers))


def working_type(row: Row, ty: str) -> str:
    """What each operation rounds to: bf16 is computed in f32, unless the row is one operation."""
    operations = (ast.Call, ast.BinOp, ast.UnaryOp)
    steps = sum(isinstance(node, operations) for node in ast.walk(ast.parse(row.expression)))
    return "f32" if ty == "bf16" and steps > 1 else ty


def horner(degree: int, step: str = "mul_add({}, x, {})") -> str:
    """The Taylor polynomial of exp(x)."""
    return reduce(step.format, [repr(1 / factorial(power)) for power in range(degree, -1, -1)])


def haversine(inner: str) -> str:
    parts = {"p": "sin((v-u)*0.5)", "c": "cos(u)*cos(v)", "q": "sin((b-a)*0.5)"}
    return f"12742.0*arcsin(sqrt({inner.format(**parts)}))"


ROWS = [
    Row("multiply-add", "mul_add(a, b, c)", torch="addcmul(c, a, b)"),
    Row(
        "lerp",
        "a + t*(b - a)",
        numbers={"t": 0.3},
        torch="lerp(a, b, t)",
        fused=("fma(t, b - a, a)",),
    ),
    Row("Horner", horner(8), torch=horner(8, "addcmul({1}, {0}, x)")),
    Row("sin", "sin(x)"),
    Row("exp", "exp(x)"),
    Row("log", "log(x)", span=(0.01, 100)),
    Row("tanh", "tanh(x)"),
    Row("SwiGLU", "g/(1 + exp(-g))*u", torch="silu(g)*u"),
    Row("GELU", "0.5*x*(1 + erf(x*0.7071067811865476))", torch="gelu(x)"),
    Row(
        "haversine",
        haversine("{p}**2 + {c}*{q}**2"),
        span=(-0.7, 0.7),
        fused=(haversine("fma({p}, {p}, {c}*{q}**2)"), haversine("fma({c}, {q}**2, {p}**2)")),
    ),
    Row("sum", "sum(a)", total=True),
    Row("dot", "dot(a, b)", total=True),
]
# Only its compilation is timed.
FOUR_FUNCTIONS = Row("four functions", "sin(x)*exp(y) + log(x)*erf(y)")


def select(names: list[str], types: list[str], totals: bool = True) -> list[tuple[Row, str]]:
    rows = (row for row in ROWS if row.name in names and (totals or not row.total))
    return [(row, ty) for row in rows for ty in row.types if ty in types]
