/* probe/checks/checks.h: the checks that the probe does itself. Each reports through say.h, and
 * docs/checks.md says what it catches. */
#pragma once

#include "probe/image.h"
#include "probe/say.h"

void img_check_os(ImgImage *image);
void img_check_environment(ImgImage *image);
void img_check_entrypoint(ImgImage *image);
void img_check_cuda(ImgImage *image);
void img_check_toolkit(ImgImage *image);
void img_check_cudnn(ImgImage *image);
void img_check_cudnn_wheel(ImgImage *image);
void img_check_libraries(ImgImage *image);
void img_check_imports(ImgImage *image);
void img_check_python_requirements(ImgImage *image);
void img_check_python_abi(ImgImage *image);
void img_check_promised_programs(ImgImage *image);
void img_check_first_use(ImgImage *image);
void img_check_login_shell(ImgImage *image);
void img_check_bare_uid(ImgImage *image);
void img_check_framework(ImgImage *image);
void img_check_jit(ImgImage *image);
void img_check_kernels(ImgImage *image);
void img_check_gpu_runtime(ImgImage *image);
void img_check_gpu_cublas(ImgImage *image);
void img_check_gpu_nccl(ImgImage *image);
void img_check_gpu_imports(ImgImage *image);
void img_check_gpu_framework(ImgImage *image);

/* Takes the image before it is started. */
void img_check_driver(ImgImage *image);

/* Not a check: records what `login-shell` and `bare-uid` are held against. */
void img_check_usual_start(ImgImage *image);

/* Not a check: lists the image's packages. */
void img_check_inventory(ImgImage *image);

/* Not a check: says what the image needs of a machine. */
void img_check_needs(ImgImage *image);
