/* Calls a compiled model from C:
 *
 *     anyshape compile examples/linear.mlir --emit=object -o linear.o
 *     cc examples/c/main.c linear.o -I. -lm -lpthread -o linear
 */
#include <stdio.h>

#include "linear.h"

int main(void) {
    linear_context *context = linear_create(2);
    if (!context) return 1;

    const float x[] = {1, 2, 3, 4, 0, 1};
    const int64_t x_shape[] = {2, 3};
    float *y;
    int64_t y_shape[2];
    int status = linear_main(context, x, x_shape, &y, y_shape);
    if (status) {
        fprintf(stderr, "%s\n", linear_error(context));
    } else {
        for (int64_t row = 0; row < y_shape[0]; row++) printf("%g %g\n", y[2 * row], y[2 * row + 1]);
    }
    linear_destroy(context);
    return status;
}
