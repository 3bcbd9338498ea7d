"""Less work for numba's front end, whose time goes with the LLVM instructions that it writes."""

import functools
from typing import Any

from numba.core import cgutils, compiler, compiler_machinery, lowering, typed_passes, types
from numba.np import arrayobj

OWNER, PARENT, N_ITEMS, ITEM_SIZE, DATA, SHAPE, STRIDES = range(7)  # numba's struct of an array

# For what helpers do not use: `with` blocks, closures, literals and counted references.
_NOT_FOR_HELPERS = (
    *("WithLifting", "RewriteSemanticConstants", "InlineInlinables", "FindLiterallyCalls"),
    *("LiteralUnroll", "LiteralPropagationSubPipelinePass", "DeadBranchPrune", "InlineOverloads"),
    *("InlineClosureLikes", "NopythonRewrites", "IRLegalization", "DumpParforDiagnostics"),
)


class _Lower(lowering.Lower):
    """Indexes a contiguous array by whole numbers in a quarter of numba's own instructions."""

    def _axes(self, array: Any, index: Any) -> list[Any]:
        """The type of each whole number in `index`. With none, it is left to numba."""
        kind, by = self.typeof(array.name), self.typeof(index.name)
        axes = list(by) if isinstance(by, types.BaseTuple) else [by]
        plain = type(kind) is types.Array and kind.layout == "C"
        whole = all(isinstance(each, types.Integer) for each in axes)
        return axes if plain and whole and not self.context.enable_boundscheck else []

    def _find(self, array: Any, index: Any, axes: list[Any]) -> tuple[Any, list[Any]]:
        """The address of the first cell, and the sizes of the axes that are left."""
        builder, ndim = self.builder, self.typeof(array.name).ndim
        struct, given = self.loadvar(array.name), self.loadvar(index.name)
        sizes = [builder.extract_value(struct, [SHAPE, axis]) for axis in range(ndim)]
        is_tuple, offset = isinstance(self.typeof(index.name), types.BaseTuple), None
        for axis, size in enumerate(sizes):
            offset = offset and builder.mul(offset, size, flags=["nsw"])
            if axis < len(axes):
                at = builder.extract_value(given, axis) if is_tuple else given
                at = self.context.cast(builder, at, axes[axis], types.intp)
                if axes[axis].signed:
                    is_negative = builder.icmp_signed("<", at, at.type(0))
                    at = builder.select(is_negative, builder.add(at, size), at)
                offset = builder.add(offset, at, flags=["nsw"]) if offset else at
        return builder.gep(builder.extract_value(struct, DATA), [offset]), sizes[len(axes) :]

    def lower_getitem(self, resty: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if not (axes := self._axes(array, index)) or resty != signature.return_type:
            return super().lower_getitem(resty, expr, array, index, signature)
        builder, (cell, sizes) = self.builder, self._find(array, index, axes)
        if not sizes:
            return arrayobj.load_item(self.context, builder, signature.args[0], cell)
        struct, view = self.loadvar(array.name), self.context.get_constant_null(resty)
        for axis, size in enumerate(sizes):
            stride = builder.extract_value(struct, [STRIDES, len(axes) + axis])
            view = builder.insert_value(view, stride, [STRIDES, axis])
            view = builder.insert_value(view, size, [SHAPE, axis])
        for member in (OWNER, ITEM_SIZE):
            view = builder.insert_value(view, builder.extract_value(struct, member), member)
        count = functools.reduce(builder.mul, sizes)
        view = builder.insert_value(builder.insert_value(view, count, N_ITEMS), cell, DATA)
        self.incref(resty, view)
        return view

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        axes, kind = self._axes(array, index), signature.args[0]
        if not axes or not isinstance(self.typeof(value.name), types.Number | types.Boolean):
            return super().lower_setitem(array, index, value, signature)
        builder, (cell, sizes) = self.builder, self._find(array, index, axes)
        number = self._cast_var(value, kind.dtype)
        if not sizes:
            return arrayobj.store_item(self.context, builder, kind, number, cell)
        with cgutils.for_range(builder, functools.reduce(builder.mul, sizes)) as loop:
            each = builder.gep(cell, [loop.index])
            arrayobj.store_item(self.context, builder, kind, number, each)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "crowd_env_lowering"
    lowering_class = _Lower


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if self.state.flags.nrt or step.__name__ not in _NOT_FOR_HELPERS
        ]
        pipeline.finalize()
        return [pipeline]
