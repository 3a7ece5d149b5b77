/* The distribution, and what the image's user finds on PATH. */
#include "probe/checks/checks.h"
#include "probe/startup.h"

#include <sys/stat.h>
#include <unistd.h>

void img_check_os(ImgImage *image)
{
    const char *found = "unknown", *os = img_text_or(img_variable("WANT_OS"), "");
    const char *arch = img_text_or(img_variable("WANT_ARCH"), "");
    if (img_image_os_field("ID"))
        found = img_format("%s %s", img_image_os_field("ID"),
                           img_text_or(img_image_os_field("VERSION_ID"), ""));
    /* Rocky 8 says 8.10. */
    if (!img_text_is(found, os) && !g_str_has_prefix(found, img_format("%s.", os)))
        img_say_failed(img_format("the system is %s, but the name asks for %s", found, os),
                       "/etc/os-release", img_format("packages for %s do not install", os),
                       "correct the base, or the name");
    else if (!img_text_is(image->arch, arch))
        img_say_failed(
            img_format("the image is for %s, but the name asks for %s", image->arch, arch), NULL,
            "exec format error", "correct the base, or the name");
    img_say_passed("%s on %s", found, arch);
}

/* A shell passes over a program that it cannot run, and takes the next of that name, or none. */
static void check_first_on_path(const char *name)
{
    const char *path = img_path_first_named(name);
    const char *why_not = path ? img_path_why_not_runnable(path) : NULL;
    if (why_not)
        img_say_failed(
            img_format("%s %s", path, why_not), path,
            img_format("%s: Permission denied, or another %s than was meant", name, name),
            "install it where the image's user may read it, such as under /opt");
}

static void check_path(void)
{
    g_autoptr(GPtrArray) folders = img_split(img_variable("PATH"), ":");
    img_foreach (const char *, folder, folders) {
        if (img_text_matches("\\$\\{?PATH\\}?", folder))
            img_say_failed(img_format("PATH holds the text %s, which nothing expands", folder),
                           "the variable PATH", "command not found",
                           "put folders in front of PATH with `path:` in the image's entry");
        else if (access(folder, X_OK) != 0 && errno == EACCES)
            img_say_warned(img_format("%s is on PATH, and unreadable for the image's user (uid %d)",
                                      folder, getuid()),
                           folder, "command not found", "install under /opt, or take it off PATH");
    }
    static const char *const names[] = {"python", "python3", "nvcc"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        check_first_on_path(names[i]);
}

/* Root's environment is read-only on purpose, and so is any for a uid that has no account. One of a
 * third user was made for a user who is gone. */
static void check_owner(const ImgPython *python)
{
    struct stat status;
    if (!python->prefix || stat(python->prefix, &status) != 0 || status.st_uid == 0 ||
        access(python->prefix, W_OK) == 0 || !img_startup_account())
        return;
    img_say_failed(img_format("%s belongs to uid %d, and the image runs as uid %d", python->prefix,
                              status.st_uid, getuid()),
                   python->prefix, "pip and conda cannot install: Permission denied",
                   "give it to the image's user");
}

/* One environment may take over from another, but the system's own Python replaces none. */
static void record_reach(const ImgImage *image, const ImgPython *python)
{
    const ImgPython *first = image->pythons->pdata[0];
    const char *use = img_format("find %s on PATH", python->prefix);
    if (python->on_path)
        img_say_use(use, NULL);
    else if (!first->on_path || img_text_is(first->prefix, "/usr"))
        img_say_use(use, "that environment is there, and not on PATH");
}

void img_check_environment(ImgImage *image)
{
    check_path();
    g_autoptr(GPtrArray) started = g_ptr_array_new();
    img_foreach (const ImgPython *, python, image->pythons) {
        if (python->why_not)
            (python->on_path ? img_say_failed : img_say_warned)(
                img_format("Python does not start: %s", python->why_not), python->program,
                "every Python program fails", "reinstall Python");
        else if (python->program)
            img_add_once(started, python->program);
        if (python->on_path)
            check_owner(python);
        if (python->prefix)
            record_reach(image, python);
    }
    if (started->len > 0)
        img_say_passed("uid %d can start %s", getuid(), img_list_words(started, 3));
    else
        img_say_passed("PATH suits uid %d, and has no Python", getuid());
}
