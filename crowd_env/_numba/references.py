"""Passing a NamedTuple of arrays to compiled code as one pointer.

numba passes a tuple as all of its numbers, seven or more for each array, which is slow to call and
far slower to compile. A `Reference` lays the fields out once, in a block of 64-bit words: first the
Python object, then each number, each array's address and shape, each nested tuple, and for a list
of like tuples its length and the address of a table of pointers. Other fields stay in Python.
"""

import functools
import hashlib
import operator
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, models, register_model, unbox
from numba.np import numpy_support

from crowd_env._numba.functions import method_type
from crowd_env._numba.lowering import DATA, ITEM_SIZE, N_ITEMS, SHAPE, STRIDES

OUR_PACKAGES = ("crowd_env", "crowd_policies", "crowd_agents")
USERS = len(OUR_PACKAGES)  # the layer of all other code, whose source we cannot watch
WORD = ir.IntType(64)


class Layout(NamedTuple):
    cls: type
    fields: dict[str, tuple[int, Any]]
    """Each field's first word, and its type."""


_layouts: dict[str, Layout] = {}


class ReferenceType(types.Type):
    """Known by its name alone, which is a hash of the layout."""

    def __init__(self, name: str, layer: int) -> None:
        self.layer = layer
        """The highest `layer_of` any class that is part of it."""
        super().__init__(name)


class ListType(types.Type):
    def __init__(self, member: ReferenceType) -> None:
        self.member, self.layer = member, member.layer
        super().__init__(f"ListOf{member.name}")


register_model(ReferenceType)(models.OpaqueModel)
register_model(ListType)(models.OpaqueModel)


def layer_of(thing: Any) -> int:
    """The position of its package in `OUR_PACKAGES`, or `USERS`."""
    package = thing.__module__.partition(".")[0]
    return OUR_PACKAGES.index(package) if package in OUR_PACKAGES else USERS


def is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


@functools.cache
def _type_of(cls: Any, fields: tuple[tuple[str, tuple[int, Any]], ...]) -> ReferenceType:
    source = f"{cls.__module__}.{cls.__qualname__}{id(cls) * (layer_of(cls) == USERS)}{fields}"
    name = f"{cls.__name__}_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    _layouts[name] = Layout(cls, dict(fields))
    nested = [getattr(kind, "layer", 0) for _, (_, kind) in fields]
    return ReferenceType(name, max([layer_of(cls), *nested]))


@functools.cache
def _array_type(dtype: np.dtype, ndim: int, contiguous: bool, writable: bool) -> Any:
    layout = "C" if contiguous else "A"
    return types.Array(numba.from_dtype(dtype), ndim, layout, readonly=not writable)


class Reference:
    """The block of `value`. It keeps alive all that it points to."""

    def __init__(self, value: Any) -> None:
        self._kept: list[Any] = [value]
        words: list[int] = []
        self.type = self._lay_out(value, words)
        self._block = np.array(words, np.int64)
        self.address: int = self._block.ctypes.data

    def _lay_out(self, value: Any, words: list[int]) -> Any:
        """Append the words of `value`. Returns its type, or None if it stays in Python."""
        start = len(words)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            words += [value.ctypes.data, value.size, *value.shape, *value.strides]
            flags = value.flags
            return _array_type(value.dtype, value.ndim, flags.c_contiguous, flags.writeable)
        if isinstance(value, bool | np.bool_ | int | np.integer):
            words.append(int(value))
            return types.boolean if isinstance(value, bool | np.bool_) else types.int64
        if isinstance(value, float | np.floating):
            words.append(int(np.float64(value).view(np.int64)))
            return types.float64
        if is_named_tuple(value):
            words.append(id(value))
            fields = [
                (name, (len(words) - start, self._lay_out(field, words)))
                for name, field in zip(value._fields, value)
            ]
            cls: Any = type(value)
            return _type_of(cls, tuple(each for each in fields if each[1][1] is not None))
        if isinstance(value, list) and value and all(map(is_named_tuple, value)):
            members = [Reference(member) for member in value]
            if len({member.type for member in members}) == 1:
                table = np.array([member.address for member in members], np.int64)
                self._kept += [members, table]
                words += [len(table), table.ctypes.data]
                return ListType(members[0].type)
        return None


@unbox(ReferenceType)
def _from_address(kind: Any, address: Any, unboxing: Any) -> NativeValue:
    return NativeValue(unboxing.pyapi.long_as_voidptr(address))


def _at(builder: Any, pointer: Any, index: Any) -> Any:
    index = WORD(index) if isinstance(index, int) else index
    return builder.gep(builder.bitcast(pointer, WORD.as_pointer()), [index], inbounds=True)


def word(builder: Any, pointer: Any, index: Any, kind: Any = WORD) -> Any:
    """Load a word of a block. A block never changes, so LLVM may keep the value in a register."""
    value = builder.load(builder.bitcast(_at(builder, pointer, index), kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _array(context: Any, builder: Any, kind: Any, block: Any, first: int) -> Any:
    """An array that owns no memory, so that counting references to it does nothing."""
    array, words = context.get_constant_null(kind), _at(builder, block, first)
    size = numpy_support.as_dtype(kind.dtype).itemsize
    cells = word(builder, words, 0, array.type.elements[DATA])
    array = builder.insert_value(builder.insert_value(array, cells, DATA), WORD(size), ITEM_SIZE)
    array = builder.insert_value(array, word(builder, words, 1), N_ITEMS)
    for axis in range(kind.ndim):
        size, stride = (word(builder, words, 2 + axis + n) for n in (0, kind.ndim))
        array = builder.insert_value(array, size, [SHAPE, axis])
        array = builder.insert_value(array, stride, [STRIDES, axis])
    return array


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        layout = _layouts[receiver.name]
        if name in layout.fields:
            return layout.fields[name][1]
        return method_type(layout.cls, name, receiver)


@imputils.lower_getattr_generic(ReferenceType)
def _field(context: Any, builder: Any, receiver: Any, block: Any, name: str) -> Any:
    first, kind = _layouts[receiver.name].fields[name]
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, block, first)
    if isinstance(kind, ReferenceType | ListType):
        return builder.bitcast(_at(builder, block, first), block.type)
    if kind == types.boolean:
        return builder.trunc(word(builder, block, first), ir.IntType(1))
    return word(builder, block, first, context.get_value_type(kind))


@templates.infer_global(operator.getitem)
class _Member(templates.AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        if isinstance(args[0], ListType):
            return templates.signature(args[0].member, args[0], types.int64)
        return None


@imputils.lower_builtin(operator.getitem, ListType, types.int64)
def _member(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block, index = args
    return word(builder, word(builder, block, 1, block.type), index, block.type)
