"""How much LLVM optimises, which is most of the time of a first run.

numba runs its full pipeline on every function, and again inside each caller. Here an inlined
function gets a light pass, and a subroutine the full one, which all kernels that call it then
share. No loop is unrolled, since most have a few turns.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen

from crowd_env._numba.lowering import Compiler


def _pass_builder(library: Any) -> Any:
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = True
    options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
    return binding.create_pass_builder(library._codegen._tm, options)


def _run(library: Any, module: Any, *names: str) -> None:
    passes = binding.create_new_module_pass_manager()
    for name in names:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, _pass_builder(library))


def _callees(library: Any, through: Any) -> list[Any]:
    """The libraries that it calls, and those that they call if they are of the class `through`.

    Each comes after all its callers, since the linker takes only what is called for so far.
    """
    found: dict[Any, None] = {}

    def visit(caller: Any) -> None:
        for callee in caller._linking_libraries:
            if callee not in found and isinstance(callee, through):
                visit(callee)
            found.setdefault(callee)

    visit(library)
    return list(reversed(found))


def _link(module: Any, callee: Any) -> None:
    module.link_in(codegen.JITCodeLibrary._get_module_for_linking(callee), preserve=True)


def _optimise(library: Any) -> None:
    """The full pipeline, with all that is inlined into the library's function."""
    module = library._final_module
    for callee in _callees(library, InlinedLibrary):
        if not isinstance(callee, SubroutineLibrary):
            _link(module, callee)
    # Counting of references must be pruned first, or no loop is vectorised.
    _run(library, module, "always_inliner", "simplify_cfg", "refprune")
    builder = _pass_builder(library)
    passes = builder.getModulePassManager()
    passes.add_refprune_pass()
    passes.run(module, builder)


class _HelperLibrary(codegen.JITCodeLibrary):
    """One function's LLVM module, of which no machine code is made."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        _run(self, module, "sroa", "simplify_cfg", "instruction_combine")

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that numba links, such as a ufunc or a user's function: with all callees."""
        module = super()._get_module_for_linking().clone()
        for callee in _callees(self, _HelperLibrary):
            _link(module, callee)
        return module


class InlinedLibrary(_HelperLibrary):
    pass


class SubroutineLibrary(_HelperLibrary):
    def finalize(self) -> None:
        _optimise(self)
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):
    def finalize(self) -> None:
        _optimise(self)
        for callee in _callees(self, _HelperLibrary):
            if isinstance(callee, SubroutineLibrary):
                _link(self._final_module, callee)
        self._final_module.verify()
        self._finalize_final_module()


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
