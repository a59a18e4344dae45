"""How Numba compiles what only kernels call.

Left to itself, it makes machine code for each helper and for a wrapper around each case of a dispatch. None
of that is ever run, as a kernel takes its own copy of all that it calls.
"""

from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _ForLinking(JITCodeLibrary):
    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class HelperCompiler(Compiler):
    """It stops at code that can be linked into a kernel."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _ForLinking(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        name = object().__dir__  # Numba knows code by its entry point. Any new built-in method serves.
        context.insert_user_function(name, result.fndesc, [result.library])
        return result._replace(entry_point=name)


def add_dispatch(function: Any) -> None:
    """Make a call of a `singledispatch` function a call of the case for its first argument's class."""

    def case_type(context: Any, state: Any) -> Any:
        return context.resolve_value_type(function.registry[state.instance_class])

    class _Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if getattr(arguments[0], "instance_class", None) in function.registry:
                return case_type(self.context, arguments[0]).get_call_type(self.context, arguments, keywords)

    infer_global(function, types.Function(_Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        case = case_type(context.typing_context, signature.args[0])
        return context.get_function(case, signature)(builder, arguments)
