"""Functions and methods that are compiled into the kernels that call them.

numba optimises every function, and makes machine code of it, and then does both again inside each
caller. Here a callee stops at LLVM's intermediate form, so that only the kernel pays for the rest.
"""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import compiler, imputils, registry, types, typing
from numba.core.cpu_options import FastMathOptions
from numba.core.typing import templates

from crowd_env._numba.libraries import InlinedLibrary, SubroutineLibrary
from crowd_env._numba.lowering import Compiler

Function = Callable[..., Any]


class Options(NamedTuple):
    force_inline: bool
    allocates: bool


@functools.cache
def _typing_context() -> Any:
    """numba's, but it remembers the type of an operator, and does not search for it at each use."""
    context = copy.copy(registry.cpu_target.typing_context)
    resolve, known = context.resolve_function_type, {}

    def remembered(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not inspect.isbuiltin(getattr(function, "typing_key", None)):
            return resolve(function, arguments, keywords)
        if (key := (function, *arguments)) not in known:
            known[key] = resolve(function, arguments, keywords)
        return known[key]

    context.resolve_function_type = remembered
    return context


_signatures: dict[tuple[Function, tuple[Any, ...]], Any] = {}


def _compile(function: Function, arguments: tuple[Any, ...], options: Options) -> Any:
    """Compile `function` for these types, tell numba how to call it, and return its signature."""
    target, flags = registry.cpu_target.target_context, compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.fastmath = "numpy", FastMathOptions(False)
    flags.nrt, flags.forceinline = options.allocates, options.force_inline
    library = (InlinedLibrary if options.force_inline else SubroutineLibrary)(
        target.codegen(), function.__qualname__
    )
    result = compiler.compile_extra(
        _typing_context(), target, function, arguments, None, flags, {}, library, Compiler
    )
    call = imputils.user_function(result.fndesc, [library])
    target.insert_func_defn([(call, function, arguments)])
    return result.signature


def signature_of(function: Function, options: Options, args: Any, keywords: Any) -> Any:
    """The signature of a call. Constants count as their types, so that they share one copy."""
    parameters = inspect.signature(function)
    arguments = typing.fold_arguments(
        parameters,
        args,
        keywords,
        lambda index, parameter, given: types.unliteral(given),
        lambda index, parameter, default: types.Omitted(default),
        lambda index, parameter, rest: types.StarArgTuple(rest),
    )
    if (function, arguments) not in _signatures:
        found = _compile(function, arguments, options)
        _signatures[function, arguments] = found.replace(pysig=parameters)
    return _signatures[function, arguments]


def function_type(function: Function, options: Options) -> Any:
    """The type that makes `function` callable from compiled code."""

    class Call(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, args: Any, keywords: Any) -> Any:
            return signature_of(function, options, args, keywords)

    return types.Function(Call)


def method_type(cls: type, name: str, receiver: Any) -> Any:
    """The type of `receiver.name`, if that is a method that compiled code may call."""
    method: Any = getattr(cls, name, None)
    if not (callable(method) and hasattr(method, "_numba_type_")):
        return None

    class Call(templates.AbstractTemplate):
        key = method

        def generic(self, args: Any, keywords: Any) -> Any:
            found = method._numba_type_.get_call_type(self.context, (receiver, *args), keywords)
            return found.as_method()

    return types.BoundFunction(Call, receiver)


@templates.infer_getattr
class _TupleMethods(templates.AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        return method_type(receiver.instance_class, name, receiver)
