/* Python's packages with compiled code can be imported, and so can what the image's compiler
 * builds. */
#include "probe/checks/checks.h"
#include "probe/import.h"
#include "probe/process.h"
#include "probe/toolkit.h"

static void report_fault(const ImgPython *python, const ImgImport *import)
{
    img_say_failed(img_format("%s cannot be imported: %s", import->name, import->error),
                   python->program, img_format("import %s fails", import->name),
                   strstr(import->error, "cannot open shared object file")
                       ? "install the package that has that library"
                       : "install builds of it and of what it needs that suit one another");
}

void img_check_imports(ImgImage *image)
{
    g_autoptr(GPtrArray) optional = g_ptr_array_new(), waiting = g_ptr_array_new();
    guint count = 0;
    img_foreach (ImgPython *, python, image->pythons) {
        g_autoptr(GPtrArray) roots = img_import_roots(image, python);
        img_import_all(image, python, roots);
        img_foreach (const char *, root, python->version ? roots : NULL) {
            const ImgImport *import = img_import(image, python, root);
            if (import->result == IMG_IMPORT_WORKS) {
                count++;
                continue;
            }
            img_say("output", img_format("import %s: %s", root, import->error), NULL);
            if (img_import_is_fault(image, python, import))
                report_fault(python, import);
            else
                img_add_once(import->result == IMG_IMPORT_NEEDS_GPU ? waiting : optional, root);
        }
    }
    if (optional->len > 0)
        img_say_warned(
            img_format("optional packages cannot be imported: %s", img_list_words(optional, 5)),
            NULL, NULL, NULL);
    if (waiting->len > 0)
        img_say_passed("%u packages with compiled code import; %s only with a GPU", count,
                       img_list_words(waiting, 5));
    else if (count > 0)
        img_say_passed("%u packages with compiled code import", count);
    else
        img_say_skipped("no Python has a package with compiled code");
}

void img_check_gpu_imports(ImgImage *image)
{
    guint count = 0;
    if (!img_check_find_gpu(image->loader))
        return;
    img_foreach (ImgPython *, python, image->pythons) {
        g_autoptr(GPtrArray) roots = img_import_roots(image, python);
        img_import_all(image, python, roots);
        img_foreach (const char *, root, python->version ? roots : NULL) {
            ImgImport import = *img_import(image, python, root);
            if (import.result == IMG_IMPORT_NEEDS_GPU)
                import.result = IMG_IMPORT_BROKEN;
            if (img_text_has("(?i)out.of.memory", import.error))
                img_say_host("importing %s: %s", root, import.error);
            else if (img_import_is_fault(image, python, &import))
                report_fault(python, &import);
            count += import.result == IMG_IMPORT_WORKS;
        }
    }
    if (count > 0)
        img_say_passed("%u packages with compiled code import with the driver", count);
    else
        img_say_skipped("no Python has a package with compiled code");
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
