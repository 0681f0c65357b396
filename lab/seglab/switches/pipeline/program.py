"""A program's machine code: compiled once, cached on disk, and shared by any number of switches."""

import ctypes
import functools
import hashlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from seglab import paths
from seglab.errors import BadInput
from seglab.switches.pipeline.layout import Layout

CHECKSUM_SIZE = hashlib.sha256().digest_size


class Program:
    """Raises Unsupported, or BadInput for what is not BMv2 JSON."""

    def __init__(self, bmv2_json: bytes) -> None:
        self._json = bmv2_json
        self._engines: list[llvm.ExecutionEngine] = []  # they own the code
        try:
            self.layout = Layout(json.loads(bmv2_json))
            engine = self._load(tracing=False)
        except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, StopIteration) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise BadInput(f"this is not p4c's BMv2 JSON for v1model ({cause})") from error
        self.entry: int = engine.get_function_address("forward")  # see `abi`
        self.forward = _function(engine, "forward", 7)
        self.patch = _function(engine, "patch", 4)
        self.gather = _function(engine, "gather", 4)

    @functools.cached_property
    def forward_traced(self) -> Callable[..., int]:
        """A second translation, which records its look-ups, so that the first pays nothing for them."""
        return _function(self._load(tracing=True), "forward", 7)

    def _load(self, *, tracing: bool) -> llvm.ExecutionEngine:
        name = hashlib.sha256(_translator_identity() + bytes([tracing]) + self._json).hexdigest()
        path = paths.cache("pipelines") / name
        code = _read(path)
        if code is None:
            code = self._compile(tracing)
            _write(path, code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        self._engines.append(engine)
        return engine

    def _compile(self, tracing: bool) -> bytes:
        from seglab.switches.pipeline.codegen.switch import translate

        machine = _machine()
        module = llvm.parse_assembly(translate(self.layout, tracing=tracing))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=1 if tracing else 2)
        tuning.loop_unrolling = tuning.loop_vectorization = False  # the loops are short or rare
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        return machine.emit_object(module)


def _machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )


@functools.cache
def _translator_identity() -> bytes:
    """Everything besides the program that the machine code depends on."""
    host = f"{llvmlite.__version__} {llvm.get_host_cpu_name()} {llvm.get_host_cpu_features().flatten()}"
    return b"".join([host.encode(), *(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))])


def _read(path: Path) -> bytes | None:
    """None where the file is missing or damaged: LLVM would end the process on the latter."""
    content = path.read_bytes() if path.exists() else b""
    checksum, code = content[:CHECKSUM_SIZE], content[CHECKSUM_SIZE:]
    return code if checksum == hashlib.sha256(code).digest() else None


def _write(path: Path, code: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(code).digest() + code)
    Path(file.name).replace(path)


def _function(engine: llvm.ExecutionEngine, name: str, arguments: int) -> Callable[..., int]:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)(engine.get_function_address(name))
