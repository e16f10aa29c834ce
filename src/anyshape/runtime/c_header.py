"""The header that goes with an object file for C."""

import re
from collections.abc import Sequence

from anyshape.codegen.artifact import Signature

_C_TYPES = {"float32": "float", "float64": "double", "float16": "uint16_t", "bfloat16": "uint16_t", "bool": "bool"}

_TEMPLATE = """\
/* Written by anyshape for the CPU {cpu}. Link with the object of the same name, -lm and -lpthread. */
#ifndef ANYSHAPE_{prefix}_H
#define ANYSHAPE_{prefix}_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Holds scratch memory and the latest results. It serves one call at a time: make one for each calling thread. */
typedef struct {context} {context};

/* `threads`, at least 1, counts the caller. Returns NULL if memory has run out. */
{context} *{create}(int threads);
void {destroy}({context} *context);

/* Why the latest call failed. */
const char *{error}(const {context} *context);

/* Each function returns 0 on success. Tensors are dense and row-major, and float16 and bfloat16 are held as their bits.
 * Results belong to the context, and last until its next call has returned, so they may be that call's inputs. */
{functions}
#ifdef __cplusplus
}}
#endif

#endif
"""


class CNames:
    """The identifiers of one object. They all start with its name, so that a program can link several."""

    def __init__(self, stem: str, functions: Sequence[Signature]) -> None:
        self.prefix = re.sub(r"^(?![A-Za-z])", "model_", _identifier(stem))
        self._taken: set[str] = set()
        self.context, self.create, self.destroy, self.error = map(
            self._claim, ["context", "create", "destroy", "error"]
        )
        self.functions = {signature.name: self._claim(signature.name) for signature in functions}

    def _claim(self, wish: str) -> str:
        name = f"{self.prefix}_{_identifier(wish)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def header(functions: Sequence[Signature], names: CNames, cpu: str) -> str:
    declarations = "".join(_declaration(signature, names) for signature in functions)
    return _TEMPLATE.format_map({**vars(names), "cpu": cpu, "functions": declarations})


def _declaration(signature: Signature, names: CNames) -> str:
    lines = [f"{names.context} *context"]
    for role, specs, const, stars in (
        ("input", signature.inputs, "const ", "*"),
        ("output", signature.outputs, "", "**"),
    ):
        for place, spec in enumerate(specs):
            name = f"{role}{place}"
            data = f"{const}{_C_TYPES.get(spec.dtype, f'{spec.dtype}_t')} {stars}{name}"
            shape = f", {const}int64_t {name}_shape[{len(spec.shape)}]" if spec.shape else ""
            lines.append(f"/* {_comment(str(spec))} */\n    {data}{shape}")
    parameters = ",\n    ".join(lines)
    return f"\nint {names.functions[signature.name]}(\n    {parameters});\n"


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)


def _comment(text: str) -> str:
    """`text` without what could end a comment, or splice its line."""
    return re.sub(r"[^ -~]|[\\?]", "_", text).replace("*/", "* /").replace("/*", "/ *")
