"""Each peer's best way to evaluate a row into memory that it already has.

A peer is imported when it is first asked for. It gets a row's numbers as constants.
"""

import ast
import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rows import NARROW, Row

# Gives the result, as anything that `numpy.asarray` reads.
Evaluate = Callable[[], Any]

OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}


@dataclass(frozen=True)
class Job:
    """A row with its NumPy arrays, which every contender shares."""

    row: Row
    ty: str
    threads: int
    inputs: dict[str, Any]
    out: Any
    allocate: Callable[[], Any]


class Plain(ast.NodeTransformer):
    """Rewrites an expression without `mul_add`, and with each float spelled by `constant`."""

    def __init__(self, row: Row, constant: Callable[[float], str]) -> None:
        self.numbers = row.numbers
        self.constant = constant

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.func) != "mul_add":
            return node
        a, b, c = node.args
        return ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Add(), c)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.spell(self.numbers[node.id]) if node.id in self.numbers else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self.spell(node.value) if isinstance(node.value, float) else node

    def spell(self, value: float) -> ast.AST:
        return ast.parse(self.constant(value), mode="eval").body


def plain(row: Row, constant: Callable[[float], str] = repr, text: str | None = None) -> str:
    return ast.unparse(Plain(row, constant).visit(ast.parse(text or row.expression, mode="eval")))


def function(row: Row, library: Any) -> Any:
    return eval(f"lambda {', '.join(row.arrays)}: {plain(row)}", dict(vars(library)))


def eager(text: str, library: Any, job: Job, wrap: Callable[[Any], Any]) -> Evaluate:
    """One call of `library` for each operation, in place wherever that is possible."""
    inputs = {name: wrap(array) for name, array in job.inputs.items()}
    registers = [wrap(job.out)]
    steps: list[Evaluate] = []

    def plan(node: ast.expr, register: int) -> Any:
        match node:
            case ast.Name(id=name):
                return inputs[name]
            case ast.BinOp(left=left, op=op, right=right):
                name, children = OPERATORS[type(op)], [left, right]
            case ast.Call(func=ast.Name(id=name), args=children):
                pass
            case _:
                return ast.literal_eval(node)
        if register == len(registers):
            registers.append(wrap(job.allocate()))
        operands, free = [], register
        for child in children:
            planned = len(steps)
            operands.append(plan(child, free))
            free += len(steps) > planned
        steps.append(partial(getattr(library, name), *operands, out=registers[register]))
        return registers[register]

    def evaluate() -> Any:
        for step in steps:
            step()
        return job.out

    plan(ast.parse(text, mode="eval").body, 0)
    return evaluate


def numpy(job: Job) -> Evaluate:
    return eager(plain(job.row), importlib.import_module("numpy"), job, lambda array: array)


def numexpr(job: Job) -> Evaluate:
    library = importlib.import_module("numexpr")
    library.set_num_threads(job.threads)
    values = dict(job.inputs)

    # A literal would be a double, and take the whole expression with it.
    def typed(value: float) -> str:
        name = f"k{len(values)}"
        values[name] = job.out.dtype.type(value)
        return name

    return partial(library.evaluate, plain(job.row, typed), local_dict=values, out=job.out)


def numba(job: Job) -> Evaluate:
    library = importlib.import_module("numba")
    names = ", ".join(job.inputs)
    scope = vars(math) | {"real": job.out.dtype.type, "prange": library.prange}
    exec(  # noqa: S102 - numba compiles only Python functions, and the text is our own
        f"def loop(out, {', '.join(f'{name}_' for name in job.inputs)}):\n"
        f"    for i in prange(out.size):\n"
        f"        {names} = {', '.join(f'{name}_[i]' for name in job.inputs)}\n"
        f"        out[i] = {plain(job.row, lambda value: f'real({value!r})')}\n"
        f"    return out",
        scope,
    )
    options = {"parallel": job.threads > 1, "fastmath": {"contract"}, "error_model": "numpy"}
    return partial(library.njit(**options)(scope["loop"]), job.out, *job.inputs.values())


def jax(job: Job) -> Evaluate:
    library, jnp = importlib.import_module("jax"), importlib.import_module("jax.numpy")
    library.config.update("jax_enable_x64", True)
    body = function(job.row, jnp)
    compute = jnp.float32 if job.ty in NARROW else job.out.dtype

    def kernel(out: Any, *arrays: Any) -> Any:
        return body(*(array.astype(compute) for array in arrays)).astype(out.dtype)

    # Donating the last result is jax's way to write into existing memory.
    compiled = library.jit(kernel, donate_argnums=0, keep_unused=True)
    inputs = [library.device_put(array) for array in job.inputs.values()]
    out = jnp.zeros(job.out.shape, job.out.dtype)

    def evaluate() -> Any:
        nonlocal out
        out = compiled(out, *inputs).block_until_ready()
        return out

    return evaluate


def torch_for(job: Job) -> tuple[Any, Callable[[Any], Any]]:
    """The module, and how it views a NumPy array."""
    library = importlib.import_module("torch")
    library.set_num_threads(job.threads)
    if job.ty == "bf16":
        return library, lambda array: library.from_numpy(array.view("i2")).view(library.bfloat16)
    return library, library.from_numpy


def torch(job: Job) -> Evaluate:
    library, wrap = torch_for(job)
    return eager(plain(job.row, text=job.row.torch), library, job, wrap)


def torch_compile(job: Job) -> Evaluate:
    library, wrap = torch_for(job)
    body = function(job.row, library)
    # Every row shares the code below, and too many versions of it would fall back to eager.
    library.compiler.reset()

    def kernel(out: Any, *arrays: Any) -> None:
        out.copy_(body(*arrays))

    compiled = library.compile(kernel, fullgraph=True, dynamic=False)
    tensors = [wrap(array) for array in (job.out, *job.inputs.values())]

    def evaluate() -> Any:
        compiled(*tensors)
        return job.out

    return evaluate


@dataclass(frozen=True)
class Peer:
    prepare: Callable[[Job], Evaluate]
    package: str
    lacks: tuple[str, ...] = ()


PEERS = {
    "numpy": Peer(numpy, "numpy", lacks=("bf16",)),
    "numexpr": Peer(numexpr, "numexpr", lacks=NARROW),
    "numba": Peer(numba, "numba", lacks=NARROW),
    "jax": Peer(jax, "jax"),
    "torch": Peer(torch, "torch"),
    "torch.compile": Peer(torch_compile, "torch"),
}
