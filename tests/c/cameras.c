/* A second stage: a plan and a kernel for each region, turn and pixel format of one recipe.
 * tests/tests/c_cameras.rs has the same numbers, and compares what this writes with the host's. */
#include "board.h"
#include "detprep.h"
#include "recipe.h"

static const detprep_size FRAME = {38, 30};
static const detprep_rect REGIONS[] = {{0, 0, {0, 0}}, {5, 3, {27, 22}}};
static const float DETECTION[4] = {2.5f, 1.0f, 11.0f, 9.25f};

static uint8_t noise[38 * 30 * 4], scratch[8 * 1024], tensor[16 * 12 * 3];

static void check(detprep_status status) {
    if (status != DETPREP_STATUS_OK) {
        board_fail(detprep_message(status));
    }
}

static void run(const detprep_recipe *recipe, board_file out) {
    detprep_plan plan;
    check(detprep_plan_init(&plan, recipe, FRAME, NULL));
    for (uint32_t format = DETPREP_FORMAT_RGB888; format <= DETPREP_FORMAT_BAYER_GBRG8; format++) {
        detprep_sizes sizes;
        detprep_kernel *kernel;
        check(detprep_plan_sizes(&plan, format, &sizes));
        check(detprep_kernel_init(&kernel, &plan, format, scratch, sizeof scratch));
        const detprep_rows frame = {.pixels = noise, .bytes = sizes.frame_bytes};
        check(detprep_run(kernel, &frame, tensor, sizeof tensor));
        board_write(out, tensor, sizes.tensor_bytes);
    }
    detprep_box boxes[2];
    check(detprep_to_source(&plan, DETECTION, &boxes[0]));
    check(detprep_to_upright(&plan, DETECTION, &boxes[1]));
    board_write(out, boxes, sizeof boxes);
}

int main(void) {
    board_read(board_open("noise.bin"), noise, sizeof noise);
    const board_file out = board_create("answers.bin");
    run(&RECIPE, out);
    static detprep_recipe recipe = RECIPE;
    for (recipe.turn = 0; recipe.turn < 360; recipe.turn += 90) {
        for (size_t at = 0; at < sizeof REGIONS / sizeof *REGIONS; at++) {
            recipe.region = REGIONS[at];
            run(&recipe, out);
        }
    }
    return 0;
}
