"""Handing a large state to compiled steps as one pointer.

Numba passes a NamedTuple as all of its words, seven or more for each array, and copies them at every call and
assignment. For a state of a hundred arrays that is most of the time that compiling takes.
"""

import zlib
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, register_model, typeof_impl, unbox

State = TypeVar("State", bound=type)


def by_reference(state: State) -> State:
    """Mark a NamedTuple that only Python makes, and whose fields steps read only by name."""

    @typeof_impl.register(state)
    def _(value: Any, context: Any) -> Reference | None:
        members = tuple(typeof_impl(each, context) for each in value)
        return None if None in members else Reference(state, members)

    return state


class Reference(types.Type):
    def __init__(self, instance_class: Any, members: tuple[types.Type, ...]) -> None:
        self.instance_class, self.members = instance_class, members
        # Every step's symbol spells out its arguments' names, so this one is kept short.
        super().__init__(f"{instance_class.__name__}@{zlib.crc32(repr(members).encode()):08x}")

    @property
    def key(self) -> tuple[Any, ...]:
        return self.instance_class, self.members


def _layout(manager: Any, kind: types.Type) -> ir.Type:
    """States within a state lie in its own memory, so that reaching one loads nothing."""
    if isinstance(kind, Reference):
        return ir.LiteralStructType([_layout(manager, member) for member in kind.members])
    return manager.lookup(kind).get_value_type()


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, _layout(manager, kind).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> types.Type | None:  # type: ignore[override]
        return dict(zip(kind.instance_class._fields, kind.members, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _get(context: Any, builder: Any, kind: Reference, state: Any, name: str) -> Any:
    place = kind.instance_class._fields.index(name)
    member, address = kind.members[place], cgutils.gep_inbounds(builder, state, 0, place)
    if isinstance(member, Reference):
        return address
    value = _load(builder, address)
    if context.enable_nrt:
        context.nrt.incref(builder, member, value)
    return value


def _load(builder: Any, address: Any) -> Any:
    """No store can change a tuple. Told so of each word, the optimiser may keep it in a register or load it again."""
    form = address.type.pointee
    if not isinstance(form, ir.Aggregate):
        word = builder.load(address)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = ir.Constant(form, None)
    for place in range(len(form)):
        value = builder.insert_value(
            value, _load(builder, cgutils.gep_inbounds(builder, address, 0, place)), place
        )
    return value


@unbox(Reference)
def _unbox(kind: Reference, state: Any, boxing: Any) -> NativeValue:
    builder, context = boxing.builder, boxing.context
    fields: list[tuple[types.Type, NativeValue]] = []

    def fill(kind: Reference, state: Any, memory: Any) -> None:
        for place, member in enumerate(kind.members):
            item, address = (
                boxing.pyapi.tuple_getitem(state, place),
                cgutils.gep_inbounds(builder, memory, 0, place),
            )
            if isinstance(member, Reference):
                fill(member, item, address)
            else:
                fields.append((member, boxing.unbox(member, item)))
                builder.store(fields[-1][1].value, address)

    def release() -> None:
        for member, native in fields:
            if native.cleanup:
                native.cleanup()
            if context.enable_nrt:
                context.nrt.decref(builder, member, native.value)

    memory, failed = (
        cgutils.alloca_once(builder, _layout(context.data_model_manager, kind)),
        cgutils.false_bit,
    )
    fill(kind, state, memory)
    for _, native in fields:
        failed = builder.or_(failed, native.is_error)
    return NativeValue(memory, is_error=failed, cleanup=release)
