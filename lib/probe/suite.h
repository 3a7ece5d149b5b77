/* probe/suite.h: all the GPU checks as one command, for a runtime that gives nothing but its
 * output. verify/framing.h describes that, and verify/carry.h the steps that are read here. */
#pragma once

/* Its words are the token that marks each line, and the number that the GPU is to work on. It
 * needs no privilege, and one folder in which it can write. */
int img_suite_run(char **words);
