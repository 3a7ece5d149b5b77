# shellcheck shell=sh
links_and_runs "OpenCV and libavcodec" -I/usr/include/opencv4 -lopencv_core -lavcodec <<'CODE'
#include <opencv2/core/core.hpp>
extern "C" {
#include <libavcodec/avcodec.h>
}
#include <stdio.h>
int main() { return puts(CV_VERSION) < 0 || cv::countNonZero(cv::Mat::eye(3, 3, CV_8U)) != 3 || !avcodec_version(); }
CODE
want_version OpenCV "$WANT" "$(cat output)" libopencv_core.so
pass "OpenCV and libavcodec link and run"
