#include "print.h"
#include "verb.h"

const Verb verb_explain = {
    "explain",
    "NAME",
    "Read a name and check that its parts suit each other, offline",
    "explain pytorch-linux-bionic-cuda11.2-cudnn8-py3.8-gcc9",
    1,
    1,
    .command = img_command_explain,
    .print = print_spec,
};
