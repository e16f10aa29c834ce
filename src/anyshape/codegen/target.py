"""What the emitters need to know of a CPU."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from llvmlite import binding

from anyshape.errors import CompileError

_KIB = 1024


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: frozenset[str]
    """What the code may use, under LLVM's names."""
    absent: frozenset[str] = frozenset()
    """What `cpu` may imply but this machine lacks, as under a hypervisor."""
    l1_bytes: int = 32 * _KIB
    l2_bytes: int = 512 * _KIB
    l3_bytes: int = 32768 * _KIB

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_avx512(self) -> bool:
        return self.features >= _AVX512

    @property
    def has_fma(self) -> bool:
        return "fma" in self.features or not self.is_x86

    @property
    def has_f16_conversion(self) -> bool:
        return "f16c" in self.features or not self.is_x86

    @property
    def has_byte_dot_product(self) -> bool:
        """Whether one instruction adds four products of bytes to each i32 lane (VNNI, or Arm's sdot)."""
        return not self.features.isdisjoint(["avx512vnni"] if self.has_avx512 else ["avxvnni", "dotprod"])

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has_avx512 else 32 if "avx2" in self.features else 16

    @property
    def vector_registers(self) -> int:
        return 16 if self.is_x86 and not self.has_avx512 else 32

    def lanes(self, element_bytes: int) -> int:
        return self.vector_bytes // element_bytes

    def has_masked_access(self, element_bytes: int) -> bool:
        """Whether a masked load or store of such elements is one instruction."""
        return self.has_avx512 or ("avx" in self.features and element_bytes >= 4)

    @staticmethod
    def host() -> "Target":
        return _host()

    @staticmethod
    def named(name: str) -> "Target":
        """`host`, an x86-64 level such as `x86-64-v3`, or `aarch64`."""
        if name == "host":
            return _host()
        if name not in FEATURE_LEVELS:
            raise CompileError(f"unknown CPU {name!r}; the choices are host, {', '.join(FEATURE_LEVELS)}")
        architecture, cpu = ("aarch64", "generic") if name == "aarch64" else ("x86_64", name)
        system = binding.get_process_triple().partition("-")[2]
        return Target(f"{architecture}-{system}", cpu, FEATURE_LEVELS[name])


_AVX512 = frozenset(["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"])
_V1 = frozenset(["cmov", "cx8", "fxsr", "mmx", "sse", "sse2"])
_V2 = _V1 | {"crc32", "cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
FEATURE_LEVELS = {
    "x86-64": _V1,
    "x86-64-v2": _V2,
    "x86-64-v3": _V3,
    "x86-64-v4": _V3 | _AVX512,
    "aarch64": frozenset(["neon"]),
}


@cache
def _host() -> Target:
    features = binding.get_host_cpu_features()
    present = frozenset(name for name, found in features.items() if found)
    triple, cpu, caches = binding.get_process_triple(), binding.get_host_cpu_name(), _data_cache_bytes()
    sizes = [
        caches.get(level, usual) for level, usual in enumerate([Target.l1_bytes, Target.l2_bytes, Target.l3_bytes], 1)
    ]
    return Target(triple, cpu, present, frozenset(features) - present, *sizes)


def _data_cache_bytes() -> dict[int, int]:
    """The size of each level that Linux reports."""
    return {
        int((size.parent / "level").read_text()): int(size.read_text().rstrip("K\n")) * _KIB
        for size in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
        if (size.parent / "type").read_text().strip() != "Instruction"
    }
