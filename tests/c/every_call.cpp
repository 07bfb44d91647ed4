// Makes every call of the C API from C++, for each recipe in recipes.h and each pixel format.
// tests/tests/c_api has the same numbers, and compares what this writes with the host's bytes.
#include "board.h"
#include "detprep.h"
#include "recipes.h"

namespace {

constexpr detprep_size SOURCE = {37, 30};
constexpr detprep_view VIEW = {1, {3, 2, {21, 17}}, {26, 20}};
constexpr detprep_box BOX = {1.5f, 0.25f, 36.75f, 29.0f};
constexpr size_t STRIDE = 160, STRIP_ROWS = 6;

constexpr detprep_format FORMATS[] = {
    DETPREP_FORMAT_RGB888,       DETPREP_FORMAT_BGR888,       DETPREP_FORMAT_RGBA8888,
    DETPREP_FORMAT_GRAY8,        DETPREP_FORMAT_RGB565_LE,    DETPREP_FORMAT_RGB565_BE,
    DETPREP_FORMAT_YUYV_LIMITED, DETPREP_FORMAT_YUYV_FULL,    DETPREP_FORMAT_UYVY_LIMITED,
    DETPREP_FORMAT_UYVY_FULL,    DETPREP_FORMAT_NV12_LIMITED, DETPREP_FORMAT_NV12_FULL,
    DETPREP_FORMAT_YVYU_LIMITED, DETPREP_FORMAT_YVYU_FULL,    DETPREP_FORMAT_NV21_LIMITED,
    DETPREP_FORMAT_NV21_FULL,    DETPREP_FORMAT_BAYER_RGGB8,  DETPREP_FORMAT_BAYER_BGGR8,
    DETPREP_FORMAT_BAYER_GRBG8,  DETPREP_FORMAT_BAYER_GBRG8,
};

uint8_t noise[STRIDE * SOURCE.height * 3 / 2];
uint8_t scratch[16 * 1024];
float tensor[26 * 20 * 3];

void check(detprep_status status) {
    if (status != DETPREP_STATUS_OK) {
        board_fail(detprep_message(status));
    }
}

void push_strips(detprep_kernel *kernel, bool has_chroma) {
    for (size_t y = 0; y < SOURCE.height; y += STRIP_ROWS) {
        detprep_rows rows = {noise + y * STRIDE, STRIP_ROWS * STRIDE, STRIDE, nullptr, 0};
        if (has_chroma) {
            rows.chroma = noise + (SOURCE.height + y / 2) * STRIDE;
            rows.chroma_bytes = rows.bytes / 2;
        }
        check(detprep_push(kernel, &rows, tensor, sizeof tensor));
    }
    check(detprep_finish(kernel));
}

} // namespace

int main() {
    board_read(board_open("noise.bin"), noise, sizeof noise);
    const board_file out = board_create("answers.bin");
    for (const detprep_recipe *recipe : RECIPES) {
        detprep_plan plan;
        check(detprep_plan_init(&plan, recipe, SOURCE, &VIEW));
        for (detprep_format format : FORMATS) {
            detprep_sizes sizes;
            detprep_kernel *kernel;
            check(detprep_plan_sizes(&plan, format, &sizes));
            check(detprep_kernel_init(&kernel, &plan, format, scratch + 1, sizes.scratch_bytes));

            const detprep_rows frame = {noise, sizes.frame_bytes, 0, nullptr, 0};
            check(detprep_run(kernel, &frame, tensor, sizes.tensor_bytes));
            board_write(out, tensor, sizes.tensor_bytes);

            push_strips(kernel, sizes.frame_bytes > sizes.row_bytes * SOURCE.height);
            board_write(out, tensor, sizes.tensor_bytes);
        }

        // Without a view, the recipe's own canvas counts.
        check(detprep_plan_init(&plan, recipe, SOURCE, nullptr));
        detprep_sizes sizes;
        float detection[4];
        detprep_box back, upright;
        check(detprep_plan_sizes(&plan, FORMATS[0], &sizes));
        check(detprep_to_tensor(&plan, &BOX, detection));
        check(detprep_to_source(&plan, detection, &back));
        check(detprep_to_upright(&plan, detection, &upright));
        board_write(out, &sizes.resized, sizeof sizes.resized);
        board_write(out, &sizes.content, sizeof sizes.content);
        board_write(out, &sizes.canvas, sizeof sizes.canvas);
        board_write(out, detection, sizeof detection);
        board_write(out, &back, sizeof back);
        board_write(out, &upright, sizeof upright);
    }
    return 0;
}
