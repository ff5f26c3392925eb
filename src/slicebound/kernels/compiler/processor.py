"""What a processor's vector unit offers, and machine code for it."""

from dataclasses import dataclass
from functools import cache

from llvmlite import binding, ir


@dataclass(frozen=True)
class Processor:
    """`name` and `features` are LLVM's."""

    name: str
    features: str

    @property
    def register_bytes(self) -> int:
        return 64 if self._has("avx512f") else 32 if self._has("avx") else 16

    @property
    def registers(self) -> int:
        return 32 if self._has("avx512f") or self._has("neon") else 16

    def compile(self, module: ir.Module) -> binding.ExecutionEngine:
        """The code lives as long as the engine does."""
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(self.name, self.features, jit=True)
        code = binding.parse_assembly(str(module))
        code.verify()
        # Loops arrive unrolled and vectorized, so the one job left is to keep sums in registers.
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(
            code, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options())
        )
        engine = binding.create_mcjit_compiler(code, machine)
        engine.finalize_object()
        return engine

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


@cache
def host() -> Processor:
    return Processor(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())
