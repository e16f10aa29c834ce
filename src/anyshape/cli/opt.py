"""`anyshape-opt`: runs passes on MLIR text, with the flags of `mlir-opt`.

It uses argparse, and loads only the dialects and passes that it meets, so as to start quickly.
"""

import argparse
import gc
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from anyshape.cli.diagnostics import Diagnostic, diagnostics_of, mismatches
from anyshape.cli.passes import PASSES
from anyshape.dialects import parse
from anyshape.errors import CompileError, Location
from anyshape.ir import Operation
from anyshape.ir.collector import collector_paused
from anyshape.ir.verifier import verify
from anyshape.rewrite.driver import tracing
from anyshape.rewrite.passes import Pass, Pipeline
from anyshape.rewrite.rules import Rule
from anyshape.syntax import Source, print_ir
from anyshape.version import __version__

_SPLIT = "// -----"
_SWITCHES = {
    "--split-input-file": f"treat each part between '{_SPLIT}' lines as a file of its own",
    "--verify-diagnostics": "succeed if the errors are just those that expected-error comments announce",
    "--allow-unregistered-dialect": "keep unknown ops that are written in the generic form",
    "--mlir-print-op-generic": "print every op in the generic form",
    "--mlir-print-ir-after-all": "print the IR to standard error after each pass",
    "--mlir-timing": "print the time that each step took to standard error",
    "--trace-rewrites": "print each rule that fires, and where, to standard error",
}
_EXAMPLES = """examples:
  anyshape-opt model.mlir --canonicalize --cse -o simpler.mlir
  anyshape-opt --pass-pipeline='builtin.module(func.func(canonicalize), symbol-dce)' < model.mlir"""


def _argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="anyshape-opt",
        usage="%(prog)s [FILE] [options] [passes]",
        description="Run passes on MLIR text. Every flag may have one dash or two.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="the input (default: standard input)")
    parser.add_argument("-o", dest="output", default="-", metavar="FILE", help="the output (default: standard output)")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--pass-pipeline", metavar="PIPELINE", help="the passes to run, in place of pass flags")
    for flag, summary in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=summary)
    parser.add_argument(
        "--mlir-elide-elementsattrs-if-larger", type=int, metavar="N", help="omit constants of more than N elements"
    )
    passes = parser.add_argument_group("passes, which run in the order given (--pass='option=value ...' sets options)")
    for known in PASSES.values():
        summary = known.summary + (f" (options: {', '.join(known.options)})" if known.options else "")
        flag = f"--{known.name}"
        passes.add_argument(flag, dest="steps", action="append", type=known.with_options, metavar="", help=summary)
    return parser


def _normalized(argument: str) -> str:
    """Give a flag two dashes, and a pass the `=` that keeps it from taking the next argument as its options."""
    if not re.match(r"--?[a-z][a-z-]", argument):
        return argument
    flag = argument.lstrip("-")
    return f"--{flag}=" if flag in PASSES else f"--{flag}"


class _Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.times: dict[str, float] = defaultdict(float)
        self.failed = False
        self.text_of = partial(
            print_ir, generic=options.mlir_print_op_generic, elide_above=options.mlir_elide_elementsattrs_if_larger
        )
        if options.pass_pipeline is None:
            self.pipeline = Pipeline("builtin.module", options.steps or ())
        elif options.steps:
            raise CompileError("--pass-pipeline cannot be used together with pass flags")
        else:
            self.pipeline = Pipeline.parse(options.pass_pipeline, PASSES)

    def run(self) -> None:
        options = self.options
        with self.timed("Reader"):
            source = (
                Source.decode(sys.stdin.buffer.read(), "<stdin>") if options.file == "-" else Source.read(options.file)
            )
        with tracing(_trace) if options.trace_rewrites else nullcontext():
            outputs = list(map(self.process, _parts(source) if options.split_input_file else [source]))
        if options.output == "-" or not self.failed:
            _write(f"\n{_SPLIT}\n".join(outputs), options.output)
        if options.mlir_timing:
            total = sum(self.times.values())
            print("  Wall time         Name", file=sys.stderr)
            for name, seconds in (*self.times.items(), ("Total", total)):
                print(f"  {seconds:8.4f} ({seconds / total:6.1%})  {name}", file=sys.stderr)

    def process(self, source: Source) -> str:
        output, diagnostics = "", []
        try:
            with self.timed("Parser"):
                module = parse(source, allow_unregistered=self.options.allow_unregistered_dialect)
            self.pipeline.run(module, self.observe)
            with self.timed("Output"):
                output = self.text_of(module)
        except CompileError as error:
            diagnostics = diagnostics_of(error)
        for diagnostic in mismatches(source, diagnostics) if self.options.verify_diagnostics else diagnostics:
            print(diagnostic.render(source), file=sys.stderr)
            self.failed = True
        return output

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.times[name] += time.perf_counter() - start

    @contextmanager
    def observe(self, running: Pass, op: Operation) -> Iterator[None]:
        with self.timed(running.name):
            yield
        with self.timed("Verifier"):
            verify(op)
        if self.options.mlir_print_ir_after_all:
            print(f"{_SPLIT}// IR Dump After {running.name} //----- //\n{self.text_of(op)}", file=sys.stderr)


def _parts(source: Source) -> Iterator[Source]:
    line = source.first_line
    for text in re.split(rf"{_SPLIT}(?=\s|\Z)", source.text):
        yield source._replace(text=text, first_line=line)
        line += text.count("\n")


def _trace(fired: Rule, op: Operation) -> None:
    print(Diagnostic(op.location, "remark", f"{fired.name} rewrote '{op.name}'").render(), file=sys.stderr)


def _write(text: str, path: str) -> None:
    try:
        with nullcontext(sys.stdout.buffer) if path == "-" else open(path, "wb") as stream:
            stream.write(text.encode(errors="surrogateescape"))
            stream.flush()
    except OSError as error:
        raise CompileError(f"cannot write the output: {error.strerror}", Location(path)) from None


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        normalized = list(map(_normalized, sys.argv[1:] if arguments is None else arguments))
        run = _Run(_argument_parser().parse_args(normalized))
        with collector_paused():
            run.run()
            if arguments is None:
                gc.freeze()  # The process ends next, so collecting its garbage would only cost time.
    except CompileError as error:
        print(diagnostics_of(error)[0].render(), file=sys.stderr)
        return 1
    return int(run.failed)
