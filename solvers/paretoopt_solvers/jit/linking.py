"""How the parts of a kernel are put together: LLVM optimises the whole once, and makes machine code once.

Left to itself, Numba does both for each function, along with a copy of all that the function calls.
"""

import gc
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from paretoopt_solvers.jit.pauses import check_halt


class _Part(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """This is the longest step, and making machine code, which follows, is the second longest."""
        check_halt()
        super()._optimize_final_module()
        check_halt()


class PartCompiler(Compiler):
    """It stops at code that can be linked into a kernel."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _Part(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        name = object().__dir__  # Numba knows code by its entry point. Any new built-in method serves.
        context.insert_user_function(name, result.fndesc, [result.library])
        return result._replace(entry_point=name)


class KernelCompiler(Compiler):
    """It makes the machine code that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collects = gc.isenabled()
        gc.disable()  # Going through the compiler's objects again and again takes a tenth of its time.
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


def redirect(function: Any, part_for: Callable[[Any], Any]) -> None:
    """In kernels, make a call of the function a call of the dispatcher that its arguments' types choose."""

    class _Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return types.Dispatcher(part_for(arguments)).get_call_type(self.context, arguments, keywords)

    infer_global(function, types.Function(_Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_function(types.Dispatcher(part_for(signature.args)), signature)(builder, arguments)
