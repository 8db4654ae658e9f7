"""How compiled functions become machine code.

Numba optimises every function and emits its machine code, and then does both again in each of its
callers. A function that only compiled code calls is a *part* here: it is translated, and waits to
be optimised once, inside the function that Python calls.
"""

from typing import Any, ClassVar

from llvmlite import binding
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import register_pass
from numba.core.registry import cpu_target

from fbg_gym.kernels._numba.lowering import CheckedLower
from fbg_gym.kernels._numba.rewrites import rewrite
from fbg_gym.kernels._numba.typing_rules import TypingRules

_IF_COUNTED = """
declare void @{0}(ptr)
define void @fbg_{0}(ptr %count) alwaysinline {{
  %borrowed = icmp eq ptr %count, null
  br i1 %borrowed, label %done, label %change
change:
  call void @{0}(ptr %count)
  br label %done
done:
  ret void
}}
"""
"""Changes a reference count only if there is one. Most arrays of a round are borrowed, and the
calls that numba makes for them would cost as much as the round."""


_FOR_NEW_OBJECTS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    typed_passes.NopythonRewrites,
)
"""Passes for closures, comprehensions and array expressions, of which a kernel has none."""


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """A function that Python calls, with all its parts."""

    merged = False
    """Whether the function is merged into the code that converts its arguments."""
    borrows = False
    """Whether the function itself counts no references, so that its arrays are mostly borrowed."""
    counts = False
    """Whether it, or one of its parts, may create arrays, and so has references to count."""

    def add_linking_library(self, library: Any) -> None:
        self.counts |= getattr(library, "counts", False)
        super().add_linking_library(library)

    def add_ir_module(self, module: Any) -> None:
        if self.merged and module.name == "wrapper":
            for block in (block for function in module.functions for block in function.blocks):
                for call in (step for step in block.instructions if step.opname == "call"):
                    call.attributes.discard("noinline")
        triple, _, features = self.codegen.magic_tuple()
        if triple.startswith("x86_64") and features:
            # Vector loops look up tables faster with plain loads than with the gather instruction.
            plain_loads = f'"target-features"="{features},+prefer-no-gather"'
            for function in module.functions:
                if not function.is_declaration:
                    set.add(function.attributes, plain_loads)  # Its own add() refuses a value.
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            inlined = b"alwaysinline" in b" ".join(function.attributes)
            if not function.is_declaration and (inlined or function.name in _Part.symbols):
                function.linkage = "internal"  # So unused arguments go, and merged functions too.
        if not self.counts:
            self._optimize_once()
            return
        super()._optimize_final_module()
        used = {function.name: function for function in self._final_module.functions}
        if self.borrows and "NRT_incref" in used:
            for name in used.keys() & {"NRT_incref", "NRT_decref"}:
                used[name].name = f"fbg_{name}"
                self._final_module.link_in(binding.parse_assembly(_IF_COUNTED.format(name)))
                self._final_module.get_function(f"fbg_{name}").linkage = "internal"
            self._optimize_once()

    def _optimize_once(self) -> None:
        """Numba optimises twice, the first time only so as to drop reference counts."""
        tuning = binding.create_pipeline_tuning_options(3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = binding.create_pass_builder(self.codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _Part(_Whole):
    symbols: ClassVar[set[str]] = set()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class WholeCompiler(compiler.Compiler):  # type: ignore[misc]
    """The pipeline of a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.library.merged = self.state.flags.forceinline
        self.state.library.borrows = not self.state.flags.nrt
        self.state.library.counts = self.state.flags.nrt
        return super().compile_extra(function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    """Infers types by our rules, without changing those of other numba code."""

    _name = "fbg_typing"

    def run_pass(self, state: Any) -> Any:
        typing, target = state.typingctx, state.targetctx
        state.typingctx = TypingRules(typing)
        # So that a function without reference counts may return a hints.part of an array.
        state.targetctx = target.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx, state.targetctx = typing, target


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "fbg_lowering"
    lowering_class = CheckedLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _Rewriting(untyped_passes.RewriteSemanticConstants):  # type: ignore[misc]
    """Comes just before numba removes the branches that cannot be taken."""

    _name = "fbg_rewriting"

    def run_pass(self, state: Any) -> Any:
        if state.flags.boundscheck:
            rewrite(state.func_ir, state.args)
        return super().run_pass(state)


class _PartCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        ours = {
            untyped_passes.RewriteSemanticConstants: _Rewriting,
            typed_passes.NopythonTypeInference: _Typing,
            typed_passes.NativeLowering: _Lowering,
        }
        spare = () if self.state.flags.nrt else _FOR_NEW_OBJECTS
        passes.passes = [(ours.get(p, p), about) for p, about in passes.passes if p not in spare]
        passes.finalize()
        return [passes]


def compile_part(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Translate ``function`` for these types. The result is the key under which it is called."""
    flags, target = compiler.Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, {**options, "nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    with global_compiler_lock:
        library = _Part(target.codegen(), function.__qualname__)
        library.counts = flags.nrt
        result = compiler.compile_extra(
            cpu_target.typing_context,
            target,
            function,
            arguments,
            return_type=None,
            flags=flags,
            locals={},
            library=library,
            pipeline_class=_PartCompiler,
        )
        target.insert_user_function(result.fndesc, result.fndesc, [library])
        _Part.symbols.add(result.fndesc.llvm_func_name)
    return result.fndesc
