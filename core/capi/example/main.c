/* A camera's RGB565 frame goes through detprep in strips, and a detection comes back to the frame.
 *
 *     detprep recipe yunet --c --frame 320x240 --format rgb565-le > recipe.h
 *     cargo xtask capi --example recipe.h
 */
#include "board.h"
#include "detprep.h"
#include "recipe.h"

/* Printed without --frame, a recipe has no sizes. These suit most. */
#ifndef RECIPE_SCRATCH_BYTES
#define RECIPE_SCRATCH_BYTES (48 * 1024)
#define RECIPE_TENSOR_BYTES (3 * 1024 * 1024)
#endif

enum { WIDTH = 320, HEIGHT = 240, STRIP_ROWS = 16 };

static uint16_t strip[STRIP_ROWS][WIDTH];
static uint8_t scratch[RECIPE_SCRATCH_BYTES];
static _Alignas(float) uint8_t tensor[RECIPE_TENSOR_BYTES];

static void check(detprep_status status) {
    if (status != DETPREP_STATUS_OK) {
        board_fail(detprep_message(status));
    }
}

int main(void) {
    detprep_plan plan;
    detprep_sizes sizes;
    detprep_kernel *kernel;
    check(detprep_plan_init(&plan, &RECIPE, (detprep_size){WIDTH, HEIGHT}, NULL));
    check(detprep_plan_sizes(&plan, DETPREP_FORMAT_RGB565_LE, &sizes));
    check(detprep_kernel_init(&kernel, &plan, DETPREP_FORMAT_RGB565_LE, scratch, sizeof scratch));

    board_file camera = board_open("frame.bin");
    const detprep_rows rows = {.pixels = strip, .bytes = sizeof strip};
    for (int y = 0; y < HEIGHT; y += STRIP_ROWS) {
        board_read(camera, strip, sizeof strip);
        board_resume_counting();
        check(detprep_push(kernel, &rows, tensor, sizeof tensor));
        board_pause_counting();
    }
    check(detprep_finish(kernel));
    board_write(board_create("tensor.bin"), tensor, sizes.tensor_bytes);

    /* A network would find this in the tensor. */
    const detprep_box face = {100, 40, 160, 120};
    float detection[4];
    check(detprep_to_tensor(&plan, &face, detection));

    detprep_box found;
    check(detprep_to_source(&plan, detection, &found));

    board_report("scratch bytes", sizes.scratch_bytes);
    board_report("tensor bytes", sizes.tensor_bytes);
    board_report("instructions", board_instructions());
    board_report("the face's left edge", (uint32_t)(found.x1 + 0.5f));
    return 0;
}
