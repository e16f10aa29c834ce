/* Calls one function on tensors from standard input, and writes its results. A tensor is its sizes, then its elements.
 * call.h defines CALL, and the rank and element size of each input and output. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "call.h"
#include "model.h"

enum { MOST_TENSORS = 64, MOST_AXES = 32, PAGE = 1 << 16 };

static size_t bytes_of(const int64_t *shape, const int *form) {
    size_t bytes = form[1];
    for (int axis = 0; axis < form[0]; axis++) bytes *= shape[axis];
    return bytes;
}

static void *before_a_guard_page(size_t bytes) {
    size_t usable = (bytes + PAGE - 1) / PAGE * PAGE;
    char *pages = mmap(NULL, usable + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + usable, PAGE, PROT_NONE)) abort();
    return pages + usable - bytes;
}

int main(void) {
    static int64_t shapes[MOST_TENSORS][MOST_AXES];
    void *data[MOST_TENSORS];
    model_context *context = model_create(3);
    for (int k = 0; k < INPUTS; k++) {
        if (fread(shapes[k], sizeof(int64_t), FORMS[k][0], stdin) != (size_t)FORMS[k][0]) abort();
        size_t bytes = bytes_of(shapes[k], FORMS[k]);
        if (fread(data[k] = before_a_guard_page(bytes), 1, bytes, stdin) != bytes) abort();
    }
    if (CALL) {
        fputs(model_error(context), stderr);
        return 1;
    }
    for (int k = INPUTS; k < TENSORS; k++) {
        fwrite(shapes[k], sizeof(int64_t), FORMS[k][0], stdout);
        fwrite(data[k], 1, bytes_of(shapes[k], FORMS[k]), stdout);
    }
}
