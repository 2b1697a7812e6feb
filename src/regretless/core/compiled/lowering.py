"""How a step becomes LLVM's code, where Numba's own way makes far more of it than our loops need."""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils, lowering, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

SIZE, DATA, SHAPE = 2, 4, 5  # Among the words of Numba's arrays.
Word = ir.IntType(64)


class _Arrays(lowering.Lower):
    """Numba copies all of an array's words to memory and back each time that it reads one."""

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        builder, kind = self.builder, signature.return_type
        if (address := self._address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        if isinstance(kind, types.Array):
            return self._part(self.loadvar(value.name), kind, address)
        return self.context.cast(builder, self.context.unpack_value(builder, kind, address), kind, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        kind = self.typeof(target_var.name)
        whole = len(_axes(self.typeof(index_var.name))) == getattr(kind, "ndim", 0)
        if not whole or (address := self._address(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        value = self._cast_var(value_var, kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, value, address)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "getattr" and expr.attr == "shape" and self._is_array(expr.value):
            return self.builder.extract_value(self.loadvar(expr.value.name), SHAPE)
        is_len = expr.op == "call" and getattr(self.typeof(expr.func.name), "typing_key", None) is len
        if is_len and self._is_array(expr.args[0]):
            length = self.builder.extract_value(self.loadvar(expr.args[0].name), [SHAPE, 0])
            return self.context.cast(self.builder, length, types.intp, resty)
        return super().lower_expr(resty, expr)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba measures each variable, slowly, for a debugger."""
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def _is_array(self, variable: Any) -> bool:
        kind = self.typeof(variable.name)
        return isinstance(kind, types.Array) and kind.layout == "C" and not self.context.enable_boundscheck

    def _address(self, array_var: Any, index_var: Any) -> Any:
        """Return where whole numbers lead in a contiguous array, or None for any other kind of indexing."""
        builder, index_kind = self.builder, self.typeof(index_var.name)
        axes = _axes(index_kind)
        if not self._is_array(array_var) or any(types.unliteral(each) != types.intp for each in axes):
            return None
        array, index, offset = self.loadvar(array_var.name), self.loadvar(index_var.name), Word(0)
        places = cgutils.unpack_tuple(builder, index) if isinstance(index_kind, types.BaseTuple) else [index]
        for axis in range(self.typeof(array_var.name).ndim):
            length = builder.extract_value(array, [SHAPE, axis])
            place = places[axis] if axis < len(axes) else Word(0)
            if axis < len(axes) and getattr(axes[axis], "literal_value", -1) < 0:
                from_end = builder.icmp_signed("<", place, Word(0))
                place = builder.select(from_end, builder.add(place, length), place)
            if axis:
                place = builder.add(builder.mul(offset, length, flags=["nsw"]), place, flags=["nsw"])
            offset = place
        return builder.gep(builder.extract_value(array, DATA), [offset], inbounds=True)

    def _part(self, array: Any, kind: Any, address: Any) -> Any:
        """Return the row, or the table, of an array that starts at an address."""
        builder = self.builder
        words = cgutils.unpack_tuple(builder, array)
        shape, strides = (cgutils.unpack_tuple(builder, each)[-kind.ndim :] for each in words[SHAPE:])
        words[SIZE], words[DATA] = functools.reduce(builder.mul, shape), address
        words[SHAPE:] = (cgutils.pack_array(builder, each) for each in (shape, strides))
        return cgutils.make_anonymous_struct(builder, words)


def _axes(index: Any) -> list[Any]:
    return list(getattr(index, "types", [index]))


class _Hinted(_Arrays):
    def init(self) -> None:
        super().init()
        self._exits: dict[Any, Any] = {}

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        self._exits[block] = self.builder.block.terminator

    def post_lower(self) -> None:
        super().post_lower()
        graph = compute_cfg_from_blocks(self.blocks)
        if self._stands_alone(graph):
            self.function.attributes.discard("alwaysinline")
            self.function.attributes.add("noinline")
        if not self.flags.fastmath:
            self._keep_loops_short(graph)

    def _stands_alone(self, graph: Any) -> bool:
        """LLVM would inline any function with one caller, and its time grows faster than a function's length.

        A step that loops over a state gains little from its caller, unless the state's shapes are known.
        """
        if not self.flags.forceinline:
            return len(self.blocks) > 3
        shapes_known = [kind.has_shapes for kind in self.fndesc.argtypes if hasattr(kind, "has_shapes")]
        return bool(graph.loops() and shapes_known and not any(shapes_known))

    def _keep_loops_short(self, graph: Any) -> None:
        """Only a long sum gains from working on several vectors at once. Other loops would just compile slower."""
        module = self.module
        hints = [
            module.add_metadata(["llvm.loop.unroll.runtime.disable"]),
            module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)]),
        ]
        for header, loop in graph.loops().items():
            identity = ir.MDValue(module, hints, name=str(len(module.metadata)))
            identity.operands = (identity, *hints)
            for label in loop.body & {label for label, _ in graph.predecessors(header)}:
                self._exits[self.blocks[label]].set_metadata("llvm.loop", identity)


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(NativeLowering):
    _name = "regretless_lowering"
    lowering_class = _Hinted
