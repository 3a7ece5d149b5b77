/* Python's environments as a whole: what their distributions declare is installed, and they load
 * what the image's compiler builds. */
#include "probe/checks/checks.h"
#include "probe/conflicts.h"
#include "probe/process.h"
#include "probe/toolkit.h"

/* Other installers keep requirements of their own, and leave those of the wheel as they were. */
static gboolean is_from_wheel(const ImgDistribution *distribution)
{
    return distribution->files->len > 0 &&
           !img_text_matches("conda|rpm|debian", distribution->installer);
}

void img_check_python_requirements(ImgImage *image)
{
    guint count = 0;
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const ImgDistribution *, each,
                     python->version ? python->distributions : NULL) {
            if (!is_from_wheel(each) || !g_ptr_array_find(python->sites, each->site, NULL))
                continue;
            count++;
            g_autoptr(GPtrArray) conflicts = img_conflicts_of(python, each);
            if (conflicts->len > 0)
                img_say_warned(img_list_words(conflicts, 3), each->folder,
                               "errors in the parts of it that use those",
                               "install them in one step, so that the installer sees all");
        }
    }
    if (count > 0)
        img_say_passed("%u distributions have what they require", count);
    else
        img_say_skipped("no Python has a distribution from a wheel");
}

/* Python may bring an older libstdc++ than the compiler builds for. */
void img_check_python_abi(ImgImage *image)
{
    const ImgPython *python = image->pythons->len > 0 ? image->pythons->pdata[0] : NULL;
    const char *cxx = img_toolkit_cxx();
    if (!python || !python->on_path || !cxx) {
        img_say_skipped("the image lacks Python or a C++ compiler");
        return;
    }
    if (python->why_not) {
        img_say_skipped("Python does not start: see the check 'environment'");
        return;
    }
    g_autoptr(ImgProcess) build =
        img_process_new(image->seconds, cxx, "-std=c++11", "-shared", "-fPIC", "-pthread",
                        IMG_PROBE_HOME "/smoke/extension.cpp", "-o", "extension.so", NULL);
    if (!img_process_finish(build)) {
        img_say_output(build->output->str);
        img_say_failed(img_format("cannot build a C++ library: %s", img_process_error(build)), cxx,
                       "no extension builds", "repair the compiler");
        return;
    }
    g_autoptr(ImgProcess) load = img_process_new(
        image->seconds, python->program, "-c",
        "import ctypes, sys; sys.exit(ctypes.CDLL('./extension.so').answer() != 42)", NULL);
    if (!img_process_finish(load)) {
        const char *error =
            img_text_or(img_group(".*\\n(\\w*Error: [^\\n]*).*", load->output->str, 0),
                        img_process_error(load));
        img_say_output(load->output->str);
        img_say_failed(img_format("a C++ library built here does not load in Python: %s", error),
                       python->program, "ImportError from every extension built in this image",
                       img_text_has("(libstdc\\+\\+|GLIBCXX|CXXABI)", error)
                           ? "update the libstdc++ that Python loads, or use an older compiler"
                           : NULL);
    }
    img_say_passed("a library built by %s loads in %s", cxx, python->program);
}
