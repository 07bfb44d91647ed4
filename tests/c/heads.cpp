// Decodes each job in jobs.bin, for tests/tests/c_api/heads.rs to compare with the host's bytes.
#include "board.h"
#include "detprep.h"

namespace {

constexpr detprep_size FRAME = {320, 240};
constexpr size_t CAPACITY = 16;

struct Job {
    detprep_kind kind;
    detprep_size input;
    uint32_t output_count;
};

struct Tensor {
    detprep_element element;
    uint32_t rank;
    int shape[4];
    float scale;
    int32_t zero_point;
    uint32_t bytes;
};

Tensor tensors[9];
float values[9][8 * 1024];

template <class T> T read(board_file file) {
    T value;
    board_read(file, &value, sizeof value);
    return value;
}

void check(detprep_status status) {
    if (status != DETPREP_STATUS_OK) {
        board_fail(detprep_message(status));
    }
}

} // namespace

int main() {
    const board_file in = board_open("jobs.bin"), out = board_create("answers.bin");
    for (uint32_t left = read<uint32_t>(in); left > 0; left--) {
        const Job job = read<Job>(in);
        detprep_output outputs[9];
        for (size_t i = 0; i < job.output_count; i++) {
            const Tensor &own = tensors[i] = read<Tensor>(in);
            board_read(in, values[i], own.bytes);
            outputs[i] = {values[i], own.bytes, own.element, own.shape, own.rank, own.scale, own.zero_point};
        }

        detprep_recipe recipe = {};
        recipe.resize = DETPREP_RESIZE_EXACT;
        recipe.size = job.input;
        recipe.deviation[0] = recipe.deviation[1] = recipe.deviation[2] = 1;
        recipe.pad_multiple = 1;
        detprep_plan plan;
        detprep_head head;
        check(detprep_plan_init(&plan, &recipe, FRAME, nullptr));
        check(detprep_head_init(&head, job.kind));
        check(detprep_head_check(&head, &plan, outputs, job.output_count));

        detprep_detection detections[CAPACITY];
        size_t found;
        const uint32_t before = board_instructions();
        board_resume_counting();
        const detprep_status status =
            detprep_decode(&head, &plan, outputs, job.output_count, detections, CAPACITY, &found);
        board_pause_counting();
        board_report("instructions", board_instructions() - before);
        const uint32_t are_too_many = status == DETPREP_STATUS_TOO_MANY_OBJECTS;
        if (!are_too_many) {
            check(status);
        }
        board_write(out, &are_too_many, sizeof are_too_many);
        board_write(out, detections, found * sizeof *detections);
    }
    return 0;
}
