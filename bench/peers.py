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

import numpy as np
from jobs import Evaluate, Job
from rows import Row

OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}


class Plain(ast.NodeTransformer):
    """Rewrites an expression without `mul_add`, and with each number spelled by `constant`."""

    def __init__(self, row: Row, constant: Callable[[float], str]) -> None:
        self.numbers = row.numbers
        self.constant = constant

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.func) != "mul_add":
            return node
        a, b, c = node.args
        return ast.BinOp(ast.BinOp(a, ast.Mult(), b), ast.Add(), c)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        # Every peer makes a product of `**2`, so long as the 2 stays a literal integer.
        if isinstance(node.op, ast.Pow):
            return ast.BinOp(self.visit(node.left), node.op, node.right)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.spell(self.numbers[node.id]) if node.id in self.numbers else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self.spell(float(ast.literal_eval(node)))

    def spell(self, value: float) -> ast.AST:
        return ast.parse(self.constant(value), mode="eval").body


def plain(row: Row, constant: Callable[[float], str] = repr, text: str | None = None) -> str:
    return ast.unparse(Plain(row, constant).visit(ast.parse(text or row.expression, mode="eval")))


def function(row: Row, names: dict[str, Any]) -> Any:
    return eval(f"lambda {', '.join(row.arrays)}: {plain(row)}", dict(names))


def numpy_names() -> dict[str, Any]:
    return vars(np) | {"erf": importlib.import_module("scipy.special").erf}


def eager(text: str, names: dict[str, Any], job: Job, wrap: Callable[[Any], Any]) -> Evaluate:
    """One call for each operation, in place wherever that is possible."""
    inputs = {name: wrap(array) for name, array in job.inputs.items()}
    if job.row.total:
        return partial(names[job.row.name], *inputs.values())
    registers = [wrap(job.out)]
    steps: list[Evaluate] = []

    def tensor(value: Any) -> Any:
        return wrap(np.array(value, job.out.dtype)) if isinstance(value, float) else value

    def plan(node: ast.expr, register: int) -> Any:
        match node:
            case ast.Name(id=name):
                return inputs[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                name, children = "negative", [operand]
            case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=2)):
                name, children = "square", [left]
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
        if name == "addcmul":
            operands = [tensor(operand) for operand in operands]
        steps.append(partial(names[name], *operands, out=registers[register]))
        return registers[register]

    def evaluate() -> Any:
        for step in steps:
            step()
        return job.out

    plan(ast.parse(text, mode="eval").body, 0)
    return evaluate


def numpy(job: Job) -> Evaluate:
    return eager(plain(job.row), numpy_names(), job, lambda array: array)


def numexpr_text(row: Row, dtype: Any, arrays: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The row in numexpr's language, and the value of each name."""
    values = dict(arrays)

    # A literal would be a double, and take the whole expression with it.
    def typed(value: float) -> str:
        name = f"k{len(values)}"
        values[name] = dtype(value)
        return name

    return "sum(a*b)" if row.name == "dot" else plain(row, typed), values


def numexpr(job: Job) -> Evaluate:
    library = importlib.import_module("numexpr")
    library.set_num_threads(job.threads)
    text, values = numexpr_text(job.row, job.out.dtype.type, job.inputs)
    kind = library.necompiler.getType(job.out)
    compiled = library.NumExpr(text, [(name, kind) for name in values], truediv=True)
    out = None if job.row.total else job.out
    return partial(compiled, *values.values(), out=out, ex_uses_vml=library.use_vml)


def numba(job: Job) -> Evaluate:
    library = importlib.import_module("numba")
    scope = vars(math) | {"arcsin": math.asin, "real": job.out.dtype.type, "prange": library.prange}
    if job.row.total:
        step, result = f"total += {'*'.join(job.inputs)}", "total"
    else:
        step, result = f"out[i] = {plain(job.row, lambda value: f'real({value!r})')}", "out"
    exec(  # noqa: S102 - numba compiles only Python functions, and the text is our own
        f"def loop(out, {', '.join(f'{name}_' for name in job.inputs)}):\n"
        f"    total = real(0)\n"
        f"    for i in prange(out.size):\n"
        f"        {', '.join(job.inputs)} = {', '.join(f'{name}_[i]' for name in job.inputs)}\n"
        f"        {step}\n"
        f"    return {result}",
        scope,
    )
    # A sum stays scalar unless it may be reordered.
    fastmath = job.row.total or {"contract"}
    jit = library.njit(parallel=job.threads > 1, fastmath=fastmath, error_model="numpy")
    return partial(jit(scope["loop"]), job.out, *job.inputs.values())


def jax(job: Job) -> Evaluate:
    library, jnp = importlib.import_module("jax"), importlib.import_module("jax.numpy")
    library.config.update("jax_enable_x64", True)
    # Each call is waited for, so handing it to another thread would only add time.
    library.config.update("jax_cpu_enable_async_dispatch", False)
    body = function(job.row, vars(jnp) | {"erf": library.lax.erf})
    compute = jnp.float32 if job.ty == "bf16" else job.out.dtype

    def kernel(out: Any, *arrays: Any) -> Any:
        return body(*(array.astype(compute) for array in arrays)).astype(out.dtype)

    # Donating the last result is jax's way to write into existing memory.
    compiled = library.jit(kernel, donate_argnums=0, keep_unused=True)
    out = jnp.zeros(() if job.row.total else job.out.shape, job.out.dtype)
    inputs: list[Any] = []

    def load() -> None:
        inputs[:] = [library.device_put(array) for array in job.inputs.values()]

    def evaluate() -> Any:
        nonlocal out
        out = compiled(out, *inputs).block_until_ready()
        return out

    load()
    job.reloads.append(load)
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
    # Unlike those of `torch.nn.functional`, these take `out`.
    names = vars(library) | {name: getattr(library._C._nn, name) for name in ("silu", "gelu")}
    return eager(plain(job.row, text=job.row.torch), names, job, wrap)


def inductor(body: Callable[..., Any], job: Job) -> Any:
    library = importlib.import_module("torch")
    # Rows share their Python code, and too many versions of it would fall back to eager.
    library.compiler.reset()
    # Unless threads are named here, the cache on disk hands one thread's serial loop to two.
    options = {"cpp.threads": job.threads}
    return library.compile(body, fullgraph=True, dynamic=False, options=options)


def torch_compile(job: Job) -> Evaluate:
    library, wrap = torch_for(job)
    body = function(job.row, vars(library) | {"dot": lambda a, b: (a * b).sum()})
    inputs = [wrap(array) for array in job.inputs.values()]
    if job.row.total:
        return partial(inductor(body, job), *inputs)

    def kernel(out: Any, *arrays: Any) -> None:
        out.copy_(body(*arrays))

    compiled, out = inductor(kernel, job), wrap(job.out)

    def evaluate() -> Any:
        compiled(out, *inputs)
        return job.out

    return evaluate


@dataclass(frozen=True)
class Peer:
    prepare: Callable[[Job], Evaluate]
    package: str
    # Types and rows.
    lacks: tuple[str, ...] = ()


PEERS = {
    "numpy": Peer(numpy, "numpy", lacks=("bf16",)),
    "numexpr": Peer(numexpr, "numexpr", lacks=("bf16", "GELU")),
    "numba": Peer(numba, "numba", lacks=("bf16",)),
    "jax": Peer(jax, "jax"),
    "torch": Peer(torch, "torch"),
    "torch.compile": Peer(torch_compile, "torch"),
}


def prepare(names: list[str], job: Job) -> dict[str, Evaluate]:
    """Those of the peers that can do the job."""
    able = (name for name in names if not {job.ty, job.row.name} & set(PEERS[name].lacks))
    return {name: PEERS[name].prepare(job) for name in able}
