/* probe/examine.h: running checks. Each check's results are followed by a line "@end", so a probe
 * that was killed cannot be taken for one that found nothing. */
#pragma once

/* Runs the probe's own checks, which share what they learn. Each of @words is ID:SECONDS. Returns
 * the exit status. */
int img_examine_image(char **words);

/* Runs one check that is a script, and returns the exit status. @words are ID:SECONDS, KIND and
 * PATH. KIND is words joined by commas: one of ours, component and users; started, to go through
 * the entrypoint first; and nvcc, if it needs that. */
int img_examine_by_script(char **words);

/* Says which GPU and driver the checks would get. Its one word is ID:SECONDS. */
int img_examine_tester(char **words);
