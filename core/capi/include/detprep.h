/* detprep: image preprocessing for object detection, with the same bytes in training and on the
 * board. It uses no heap, no libc and no global state. SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Every function but detprep_message returns a status, and refuses a null pointer unless it says
 * otherwise. Any other pointer must be valid for what it is declared to hold, and buffers must not
 * overlap. */

#ifndef DETPREP_H
#define DETPREP_H

/* cbindgen wrote this file from core/capi/src. */

#include <stddef.h>
#include <stdint.h>

// The `fill` for padding that is zero after normalising.
#define DETPREP_FILL_ZERO -1

// How a call ended. Only `DETPREP_STATUS_OK` is 0, and `detprep_message` explains the others.
enum detprep_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  DETPREP_STATUS_OK,
  DETPREP_STATUS_NULL_POINTER,
  DETPREP_STATUS_NOT_INITIALIZED,
  DETPREP_STATUS_BAD_VALUE,
  DETPREP_STATUS_BAD_SOURCE,
  DETPREP_STATUS_BAD_RESIZE,
  DETPREP_STATUS_BAD_CANVAS,
  DETPREP_STATUS_BAD_MEAN,
  DETPREP_STATUS_BAD_DEVIATION,
  DETPREP_STATUS_BAD_SCALE,
  DETPREP_STATUS_BAD_CROP,
  DETPREP_STATUS_CANVAS_TOO_SMALL,
  DETPREP_STATUS_TENSOR_TOO_LARGE,
  DETPREP_STATUS_NOT_COMPACT,
  DETPREP_STATUS_SHORT_SCRATCH,
  DETPREP_STATUS_SHORT_TENSOR,
  DETPREP_STATUS_MISALIGNED_TENSOR,
  DETPREP_STATUS_BAD_ROWS,
  DETPREP_STATUS_WRONG_ROW_COUNT,
  DETPREP_STATUS_BOX_CROPPED_AWAY,
  DETPREP_STATUS_BAD_THRESHOLD,
  DETPREP_STATUS_WRONG_OUTPUT_COUNT,
  DETPREP_STATUS_WRONG_OUTPUT_SHAPE,
  DETPREP_STATUS_TRANSPOSED_OUTPUT,
  DETPREP_STATUS_END_TO_END_OUTPUT,
  DETPREP_STATUS_WRONG_OUTPUT_SIZE,
  DETPREP_STATUS_BOXES_IN_PIXELS,
  DETPREP_STATUS_BOXES_IN_FRACTIONS,
  DETPREP_STATUS_BAD_OUTPUT_VALUE,
  DETPREP_STATUS_TOO_MANY_OBJECTS,
  DETPREP_STATUS_BAD_REGION,
  DETPREP_STATUS_SMALL_MOSAIC,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_status detprep_status;
#else
typedef uint32_t detprep_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a model's outputs mean.
enum detprep_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // 1 x rows x columns x (1 + classes) probabilities. Cells that touch are one object.
  DETPREP_KIND_FOMO = 1,
  // 1 x (4 + classes) x cells: centre and size as fractions of the input, then the scores.
  DETPREP_KIND_YOLO,
  // The same in pixels.
  DETPREP_KIND_YOLO_PIXELS,
  // 1 x boxes x 6: corners in pixels, score and class.
  DETPREP_KIND_YOLO_END_TO_END,
  // Nine NHWC maps: class, object and box at stride 8, then at 16 and at 32.
  DETPREP_KIND_YUNET,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_kind detprep_kind;
#else
typedef uint32_t detprep_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The tensor's element type.
enum detprep_element
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // `float`.
  DETPREP_ELEMENT_F32,
  // `int8_t`.
  DETPREP_ELEMENT_I8,
  // `uint8_t`.
  DETPREP_ELEMENT_U8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_element detprep_element;
#else
typedef uint32_t detprep_element;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a frame stores its pixels. YUV is BT.601, with luma from 16 to 235 or from 0 to 255.
enum detprep_format
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Red, green and blue bytes.
  DETPREP_FORMAT_RGB888 = 1,
  // Blue, green and red bytes.
  DETPREP_FORMAT_BGR888,
  // Red, green, blue and alpha bytes. Alpha is ignored.
  DETPREP_FORMAT_RGBA8888,
  // One byte of gray.
  DETPREP_FORMAT_GRAY8,
  // 16 bits with red at the top, low byte first.
  DETPREP_FORMAT_RGB565_LE,
  // 16 bits with red at the top, high byte first.
  DETPREP_FORMAT_RGB565_BE,
  // `Y U Y V` for each two pixels.
  DETPREP_FORMAT_YUYV_LIMITED,
  // The same in the full range.
  DETPREP_FORMAT_YUYV_FULL,
  // `U Y V Y` for each two pixels.
  DETPREP_FORMAT_UYVY_LIMITED,
  // The same in the full range.
  DETPREP_FORMAT_UYVY_FULL,
  // A plane of `Y`, then a plane with `U V` for each 2x2 pixels.
  DETPREP_FORMAT_NV12_LIMITED,
  // The same in the full range.
  DETPREP_FORMAT_NV12_FULL,
  // `Y V Y U` for each two pixels.
  DETPREP_FORMAT_YVYU_LIMITED,
  // The same in the full range.
  DETPREP_FORMAT_YVYU_FULL,
  // A plane of `Y`, then a plane with `V U` for each 2x2 pixels.
  DETPREP_FORMAT_NV21_LIMITED,
  // The same in the full range.
  DETPREP_FORMAT_NV21_FULL,
  // A sensor's raw bytes, from red and green above green and blue. A frame has at least 3x3.
  DETPREP_FORMAT_BAYER_RGGB8,
  // The same, from blue and green above green and red.
  DETPREP_FORMAT_BAYER_BGGR8,
  // The same, from green and red above blue and green.
  DETPREP_FORMAT_BAYER_GRBG8,
  // The same, from green and blue above red and green.
  DETPREP_FORMAT_BAYER_GBRG8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_format detprep_format;
#else
typedef uint32_t detprep_format;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The size that a frame is resized to.
enum detprep_resize
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Its own.
  DETPREP_RESIZE_NONE,
  // With `short_side` as its short side, unless the long side would pass `max_side`.
  DETPREP_RESIZE_SHORT_SIDE,
  // As large as fits inside `size`.
  DETPREP_RESIZE_FIT,
  // Stretched to `size`.
  DETPREP_RESIZE_EXACT,
  // As small as covers `size`, of which the centre is kept.
  DETPREP_RESIZE_COVER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_resize detprep_resize;
#else
typedef uint32_t detprep_resize;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a scaled size becomes whole pixels.
enum detprep_rounding
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // To the nearest, with ties to even.
  DETPREP_ROUNDING_HALF_EVEN,
  // To the nearest, with ties up.
  DETPREP_ROUNDING_HALF_UP,
  // Down.
  DETPREP_ROUNDING_DOWN,
  // To the short side, from there to the cap, then half up.
  DETPREP_ROUNDING_TWO_STEP,
  // The short side half to even, and the long side down.
  DETPREP_ROUNDING_SHORT_FIRST,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_rounding detprep_rounding;
#else
typedef uint32_t detprep_rounding;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The ratio that maps the resized image to the frame.
enum detprep_grid
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The scale before rounding.
  DETPREP_GRID_SCALE,
  // The ratio of the two sizes on each axis.
  DETPREP_GRID_SIZES,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_grid detprep_grid;
#else
typedef uint32_t detprep_grid;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How pixels are resampled.
enum detprep_filter
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Bilinear in floats.
  DETPREP_FILTER_BILINEAR,
  // OpenCV's 8-bit bilinear, which is by far the fastest.
  DETPREP_FILTER_BILINEAR_U8,
  // Pillow's 8-bit bilinear.
  DETPREP_FILTER_ANTIALIASED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_filter detprep_filter;
#else
typedef uint32_t detprep_filter;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The tensor's channels.
enum detprep_channels
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Red, green, blue.
  DETPREP_CHANNELS_RGB,
  // Blue, green, red.
  DETPREP_CHANNELS_BGR,
  // Luma alone.
  DETPREP_CHANNELS_GRAY,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_channels detprep_channels;
#else
typedef uint32_t detprep_channels;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The order of the tensor's axes.
enum detprep_layout
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A plane for each channel.
  DETPREP_LAYOUT_NCHW,
  // The channels of each pixel together.
  DETPREP_LAYOUT_NHWC,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_layout detprep_layout;
#else
typedef uint32_t detprep_layout;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where the image lies on its canvas.
enum detprep_anchor
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // With the padding at the bottom and right.
  DETPREP_ANCHOR_TOP_LEFT,
  // With the padding split.
  DETPREP_ANCHOR_CENTER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_anchor detprep_anchor;
#else
typedef uint32_t detprep_anchor;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How the network writes the four numbers of a box.
enum detprep_boxes
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // `x1, y1, x2, y2` in the tensor's pixels, half-open.
  DETPREP_BOXES_CORNERS,
  // The first and last pixel of the frame inside the box, times the scale.
  DETPREP_BOXES_INCLUSIVE_CORNERS,
  // `cx, cy, width, height` as fractions of the canvas.
  DETPREP_BOXES_NORMALIZED_CENTER,
  // `cx, cy, width, height` as fractions of the image without its padding.
  DETPREP_BOXES_CONTENT_CENTER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum detprep_boxes detprep_boxes;
#else
typedef uint32_t detprep_boxes;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Runs one plan on frames of one format, one frame after another. It lives in its scratch buffer.
typedef struct detprep_kernel detprep_kernel;

// A way from a model's outputs to detections.
typedef struct detprep_head {
  // What the outputs mean.
  detprep_kind kind;
  // The least score of a detection, from 0 to 1.
  float min_score;
  // Of two boxes of a class whose intersection over union is above this, the better stays.
  float max_overlap;
} detprep_head;

// A recipe applied to one size of frame. It points to nothing, so it can be copied.
typedef struct detprep_plan {
  uint64_t made;
  uint64_t contents[24];
} detprep_plan;

// One output tensor of a model. An integer stands for `(value - zero_point) * scale`.
typedef struct detprep_output {
  // The numbers, with the last dimension varying fastest.
  const void *values;
  // Their size.
  size_t bytes;
  // Their type.
  detprep_element element;
  // The dimensions, with the batch's 1 first.
  const int *shape;
  // How many dimensions there are.
  size_t rank;
  // Ignored for floats.
  float scale;
  // Ignored for floats.
  int32_t zero_point;
} detprep_output;

// The edges of a box in the frame. The first pixel reaches from 0 to 1.
typedef struct detprep_box {
  float x1;
  float y1;
  float x2;
  float y2;
} detprep_box;

// One object.
typedef struct detprep_detection {
  // Where it is in the frame.
  struct detprep_box bbox;
  // How sure the model is, from 0 to 1.
  float score;
  // What it is, counted from 0. The background has no number.
  uint32_t class_index;
} detprep_detection;

// Consecutive rows of a frame, or all of them.
typedef struct detprep_rows {
  // The first row. For NV12 and NV21, its luma.
  const void *pixels;
  // The bytes of all the rows. A gap after the last row may be left out.
  size_t bytes;
  // The bytes from the start of one row to the start of the next, or 0 if there are no gaps.
  size_t stride;
  // For those, the chroma rows that cover these rows, with the same stride. It is null for other
  // formats, and for a whole frame whose chroma follows its luma within `bytes`.
  const void *chroma;
  // The bytes of those chroma rows.
  size_t chroma_bytes;
} detprep_rows;

// A size in pixels.
typedef struct detprep_size {
  uint32_t width;
  uint32_t height;
} detprep_size;

// A window of whole pixels, from its first column and row.
typedef struct detprep_rect {
  uint32_t x;
  uint32_t y;
  struct detprep_size size;
} detprep_rect;

// Every choice between a frame's pixels and a network's input. `detprep recipe NAME --c` prints one.
typedef struct detprep_recipe {
  detprep_resize resize;
  uint32_t short_side;
  // 0 for no cap.
  uint32_t max_side;
  struct detprep_size size;
  detprep_rounding rounding;
  detprep_grid grid;
  detprep_filter filter;
  detprep_channels channels;
  // Subtracted from each level of 0 to 255, in the tensor's order of channels.
  float mean[3];
  // What the difference is divided by.
  float deviation[3];
  detprep_element element;
  // The value of one step of an integer element.
  float quant_scale;
  // The integer that stands for 0.
  int32_t zero_point;
  detprep_layout layout;
  // Each side is padded to a multiple of this. With 0, the image is padded to `canvas`.
  uint32_t pad_multiple;
  struct detprep_size canvas;
  detprep_anchor anchor;
  // The padding's gray level before normalising, or `DETPREP_FILL_ZERO`.
  int32_t fill;
  detprep_boxes boxes;
  // The degrees clockwise that set the frame upright: 0, 90, 180 or 270. Every size above is of
  // the upright image.
  uint32_t turn;
  // The part of the frame to take, in its own pixels before the turn. All zeros takes all of it.
  // For a second stage, copy the recipe, set this, and make a plan and a kernel for each crop.
  struct detprep_rect region;
} detprep_recipe;

// The choices that can vary under one recipe. All zeros is the whole frame, as it is.
typedef struct detprep_view {
  // Unless it is 0, the upright frame is mirrored left to right.
  uint32_t flip;
  // The window of the resized image to keep. All zeros leaves that to the recipe.
  struct detprep_rect crop;
  // The size to pad to. All zeros leaves that to the recipe.
  struct detprep_size canvas;
} detprep_view;

// The shape of a plan's tensor, and the sizes of its buffers.
typedef struct detprep_sizes {
  // The image after resizing, before the crop.
  struct detprep_size resized;
  // Where the image lies in the tensor.
  struct detprep_rect content;
  // The tensor's width and height, padding included.
  struct detprep_size canvas;
  // 3, or 1 for gray.
  size_t channels;
  // The tensor's buffer.
  size_t tensor_bytes;
  // The buffer for `detprep_kernel_init`.
  size_t scratch_bytes;
  // One row of the frame, without the chroma of NV12 or NV21.
  size_t row_bytes;
  // A whole frame with no gaps between its rows.
  size_t frame_bytes;
} detprep_sizes;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a `head` with the usual thresholds of its `kind`. They may be changed afterwards.
detprep_status detprep_head_init(struct detprep_head *head, detprep_kind kind);

// Says whether the shapes of a model's `outputs` suit `head` and the tensor of `plan`.
//
// It reads only `shape` and `rank`, so it can run before the model has.
detprep_status detprep_head_check(const struct detprep_head *head,
                                  const struct detprep_plan *plan,
                                  const struct detprep_output *outputs,
                                  size_t output_count);

// Writes the objects in a model's `outputs` to `detections`, best first, and their number to
// `found`. The boxes are in the frame of `plan`, and clipped to it.
//
// The `capacity` need only hold what is left after suppression. If it cannot, the status is
// `DETPREP_STATUS_TOO_MANY_OBJECTS`, and the best are there. After other failures `found` is 0.
detprep_status detprep_decode(const struct detprep_head *head,
                              const struct detprep_plan *plan,
                              const struct detprep_output *outputs,
                              size_t output_count,
                              struct detprep_detection *detections,
                              size_t capacity,
                              size_t *found);

// Makes a kernel in `scratch`, and points `kernel` to it, or to null on failure.
//
// `scratch` may have any alignment, and is the kernel's for as long as that is used. Nothing needs
// freeing, and `plan` need not be kept. This fills tables, so do it once and not for each frame.
detprep_status detprep_kernel_init(struct detprep_kernel **kernel,
                                   const struct detprep_plan *plan,
                                   detprep_format format,
                                   void *scratch,
                                   size_t scratch_bytes);

// Turns a whole `frame` into the tensor. A frame that was under way is dropped.
detprep_status detprep_run(struct detprep_kernel *kernel,
                           const struct detprep_rows *frame,
                           void *tensor,
                           size_t tensor_bytes);

// Takes the next `rows` of a frame, in any grouping. Their buffer is free again on return.
//
// Pass the same `tensor` each time. After a failure, nothing has been taken or written.
detprep_status detprep_push(struct detprep_kernel *kernel,
                            const struct detprep_rows *rows,
                            void *tensor,
                            size_t tensor_bytes);

// Ends a frame of pushed rows, and fails if some are missing. Either way the next frame can start.
detprep_status detprep_finish(struct detprep_kernel *kernel);

// Makes `plan` for frames of the size `source`. `view` may be null.
//
// After a failure, every function refuses the plan.
detprep_status detprep_plan_init(struct detprep_plan *plan,
                                 const struct detprep_recipe *recipe,
                                 struct detprep_size source,
                                 const struct detprep_view *view);

// Gives the `sizes` that `plan` has with frames of `format`.
detprep_status detprep_plan_sizes(const struct detprep_plan *plan,
                                  detprep_format format,
                                  struct detprep_sizes *sizes);

// Writes a box of the frame, as the sensor delivers it, as the four floats that the network
// would give for it.
//
// A region or a crop cuts the box. If it leaves nothing, the
// status is `DETPREP_STATUS_BOX_CROPPED_AWAY`.
detprep_status detprep_to_tensor(const struct detprep_plan *plan,
                                 const struct detprep_box *source,
                                 float *detection);

// Takes the four floats of a network's `detection` back to a box of the frame, as the sensor
// delivers it. The box is clipped to the frame, or to the recipe's region of it.
detprep_status detprep_to_source(const struct detprep_plan *plan,
                                 const float *detection,
                                 struct detprep_box *source);

// Like `detprep_to_source`, on the whole frame after the recipe's turn: as a viewer sees it.
detprep_status detprep_to_upright(const struct detprep_plan *plan,
                                  const float *detection,
                                  struct detprep_box *upright);

// What `status` means, as a string that lives for ever. It is never null.
const char *detprep_message(detprep_status status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DETPREP_H */
