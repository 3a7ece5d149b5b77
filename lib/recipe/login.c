#include "recipe/login.h"

#include "core/text.h"

#define SCRIPT "runtime/login.sh"

/* What else a step finds in its environment may be an argument of the build, or the builder's. */
#define OF_BASE                                                                                    \
    "PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH PYTHONPATH CUDA_HOME CUDA_PATH CUDA_VERSION "         \
    "ROCM_PATH"

/* These are for the container's runtime, or for the login itself to set. */
#define NOT_FOR_LOGINS "NVIDIA_.*|HOME|USER|LOGNAME|SHELL|TERM"

/* The user that @steps end as; NULL if that is root already. */
static const char *find_user(const ImgSteps *steps)
{
    const char *user = NULL;
    img_foreach (const ImgStep *, step, steps) {
        if (step->kind == IMG_STEP_USER)
            user = step->arguments;
    }
    return img_text_is(user, "root") ? NULL : user;
}

void img_login_add(const ImgComposer *composer, const ImgList *names)
{
    g_autoptr(ImgList) words = img_list_split("/bin/sh /opt/imgctl/login.sh " OF_BASE, " ");
    g_autoptr(ImgList) sorted = img_list_sorted(names, strcmp);
    img_list_each (sorted, name) {
        if (img_text_matches("(?!(" NOT_FOR_LOGINS ")$)[A-Za-z_]\\w*", name))
            img_list_add_once(words, name);
    }
    const ImgFile *script = img_fileset_get(composer->workspace->files, "images/" SCRIPT);
    img_fileset_add(composer->recipe->context, SCRIPT, script);
    img_composer_add_input(composer, IMG_LOGIN_INPUT, "%s", script->blob);

    ImgSteps *steps = composer->recipe->steps;
    const char *user = find_user(steps);
    img_steps_add(steps, IMG_STEP_COPY, NULL, SCRIPT " /opt/imgctl/")->stands_alone = TRUE;
    if (user)
        img_steps_add(steps, IMG_STEP_USER, NULL, "root");
    img_steps_add_words(steps, IMG_STEP_RUN, NULL, words)->stands_alone = TRUE;
    if (user)
        img_steps_add(steps, IMG_STEP_USER, NULL, user);
}
