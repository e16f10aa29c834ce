"""What the entry from Python needs of CPython's and NumPy 2's C interfaces, for the interpreter that is running."""

from anyshape.codegen.llvm import I8, I32, I64, PTR, VOID, Array, Struct
from anyshape.codegen.support.routines import Foreign

_HEAD = Struct(counts=Array(I64, object.__basicsize__ // 8 - 1), type=PTR).fields

TUPLE_ITEMS_OFFSET = tuple.__basicsize__
METHOD = Struct(name=PTR, function=PTR, flags=I32, doc=PTR)
METH_FASTCALL_WITH_KEYWORDS = 0x80 | 0x02

ARRAY = Struct(**_HEAD, data=PTR, rank=I32, shape=PTR, strides=PTR, base=PTR, dtype=PTR, flags=I32)
DTYPE = Struct(**_HEAD, scalar=PTR, kind=I8, code=I8, order=I8, unused=I8, number=I32, flags=I64, item_size=I64)
C_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x100, 0x400

incref = Foreign("Py_IncRef", VOID, PTR)
decref = Foreign("Py_DecRef", VOID, PTR)
call_function = Foreign("PyObject_CallFunction", PTR, PTR, PTR, variadic=True)
vectorcall = Foreign("PyObject_Vectorcall", PTR, PTR, PTR, I64, PTR)
new_function = Foreign("PyCFunction_NewEx", PTR, PTR, PTR, PTR)
new_tuple = Foreign("PyTuple_New", PTR, I64)
set_item = Foreign("PyTuple_SetItem", I32, PTR, I64, PTR)
new_capsule = Foreign("PyCapsule_New", PTR, PTR, PTR, PTR)
capsule_pointer = Foreign("PyCapsule_GetPointer", PTR, PTR, PTR)
capsule_context = Foreign("PyCapsule_GetContext", PTR, PTR)
set_capsule_context = Foreign("PyCapsule_SetContext", I32, PTR, PTR)
save_thread = Foreign("PyEval_SaveThread", PTR)
restore_thread = Foreign("PyEval_RestoreThread", VOID, PTR)
thread_ident = Foreign("PyThread_get_thread_ident", I64)
check_signals = Foreign("PyErr_CheckSignals", I32)
error_occurred = Foreign("PyErr_Occurred", PTR)
no_memory = Foreign("PyErr_NoMemory", PTR)

# NumPy exports no symbols: the loader takes these from its table.
new_array = Foreign("PyArray_NewFromDescr", PTR, PTR, PTR, I32, PTR, PTR, PTR, I32, PTR)
set_base = Foreign("PyArray_SetBaseObject", I32, PTR, PTR)
