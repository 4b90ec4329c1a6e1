"""The variables of a function under `torch.compile`, which has values for them only while it traces."""

from __future__ import annotations

import contextlib
import dis
import functools
from types import CodeType
from typing import Any

from torch._dynamo.bytecode_transformation import create_instruction
from torch._dynamo.comptime import comptime
from torch._dynamo.variables import ConstantVariable


def of_caller(name: str, is_local: bool) -> dict[str, Any]:
    """A scope with the local or global `name`, if the traced caller's caller has one.

    If its value is not known, it is None there, which is no operand for a graph.
    """
    is_absent, value = False, None
    comptime(_fill_in)
    return {} if is_absent else {name: value}


def _fill_in(context: Any) -> None:
    """Sets the variables of `of_caller`, as if the caller's code had read the variable."""
    # This has no public interface. If it fails, the graph breaks, and `evaluate` checks its frame.
    with contextlib.suppress(Exception):
        tracer = context._i_will_not_complain_if_bc_breaks_InstructionTranslator()
        ours, caller = tracer.symbolic_locals, tracer.parent.parent
        name, code = ours["name"].as_python_constant(), caller.f_code
        if caller.f_globals.get("__name__", "").startswith("torch."):
            return
        if not ours["is_local"].as_python_constant():
            load = "LOAD_GLOBAL" if name in caller.f_globals else None
        elif name in (*code.co_cellvars, *code.co_freevars):
            load = "LOAD_DEREF"
        else:
            load = "LOAD_FAST" if name in code.co_varnames else None
        if load is None:
            ours["is_absent"] = ConstantVariable.create(True)
        else:
            instruction = create_instruction("NOP")
            instruction.arg, instruction.argval = 0, name
            getattr(caller, load)(instruction)
            ours["value"] = caller.pop()


@functools.lru_cache(maxsize=256)
def is_assigned(code: CodeType, name: str) -> bool:
    """Whether a function may give one of its variables another value than it was called with."""
    stores = (it.argval for it in dis.get_instructions(code) if "STORE_FAST" in it.opname)
    is_stored = any(name in (it if isinstance(it, tuple) else (it,)) for it in stores)
    return is_stored or name not in code.co_varnames or name in code.co_cellvars
