/* `fits`: which images run on which machines. */
#include "prove/fits.h"

#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/machines.h"
#include "commands/result.h"
#include "core/text.h"
#include "spec/gpus.h"
#include "spec/platforms.h"
#include "verify/here.h"

static ImgMachine *describe_given(const ImgCommand *command)
{
    g_autofree char *name = g_strconcat(img_text_or(command->arch, "any GPU"),
                                        command->driver ? " with " : NULL, command->driver, NULL);
    ImgMachine *machine = img_machine_new(name);
    machine->arch = g_strdup(command->arch);
    machine->driver = g_strdup(command->driver);
    return machine;
}

/* @driver may be NULL. */
static ImgMachine *copy_machine(const ImgMachine *from, const char *driver)
{
    ImgMachine *machine = img_machine_new(from->name);
    machine->arch = g_strdup(from->arch);
    machine->driver = g_strdup(img_text_or(driver, from->driver));
    machine->brand = g_strdup(from->brand);
    machine->platform = g_strdup(from->platform);
    machine->attach = from->attach;
    machine->compat = from->compat;
    machine->test.reach = from->test.reach;
    machine->test.slurm.runtime = from->test.slurm.runtime;
    return machine;
}

static gboolean check_options(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    if (command->here && (command->arch || command->driver))
        return img_fail(error, IMG_ERROR_INVALID, "give --here, or --arch and --driver, not both");
    if (command->driver && !img_text_matches("[0-9]{3,4}(\\.[0-9]+)*", command->driver))
        return img_fail(error, IMG_ERROR_INVALID,
                        "--driver: '%s' is not a driver's version, such as 570 or 570.124.06",
                        command->driver);
    g_autoptr(ImgList) archs = img_gpus_expand(call->inputs.workspace, command->arch, error);
    return archs != NULL;
}

/* Of ImgMachine. */
static GPtrArray *choose_machines(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    const GPtrArray *fleet =
        command->here || command->arch ? NULL : call->inputs.workspace->settings->fleet;
    g_autoptr(GPtrArray) machines = img_array_new(img_machine_free);
    img_foreach (const ImgMachine *, machine, fleet)
        g_ptr_array_add(machines, copy_machine(machine, command->driver));
    if (machines->len > 0)
        return g_steal_pointer(&machines);
    ImgMachine *one = command->arch || command->driver
                          ? describe_given(command)
                          : img_here_describe(call->task, call->inputs.workspace, error);
    if (!one) {
        img_error_append(
            error, "; describe a machine with --arch and --driver, or in the catalog's `fleet`");
        return NULL;
    }
    g_ptr_array_add(machines, one);
    return g_steal_pointer(&machines);
}

static ImgList *choose_references(const ImgCommandCall *call, GError **error)
{
    const ImgCatalog *catalog = call->inputs.workspace->catalog;
    if (img_count(call->command->arguments) == 0)
        return img_list_copy(catalog->names);
    g_autoptr(ImgList) references = img_list_new();
    img_list_each (call->command->arguments, argument) {
        g_autoptr(ImgList) one = img_list_of(argument);
        g_autoptr(ImgList) names =
            strpbrk(argument, "/:@") ? img_list_copy(one) : img_catalog_select(catalog, one, error);
        if (!names)
            return NULL;
        img_list_each (names, name)
            img_list_add_once(references, name);
    }
    return g_steal_pointer(&references);
}

/* A machine that names no platform is held against the usual one. */
static gboolean runs_platform(const ImgCommandCall *call, const ImgMachine *machine,
                              const ImgNeeded *image)
{
    if (!image->platform || img_count(call->platforms) > 0)
        return TRUE;
    return img_platforms_find(img_text_or(machine->platform, "amd64")) == image->platform;
}

static json_t *result_of_machine(const ImgWorkspace *workspace, const ImgNeeded *image,
                                 const ImgMachine *machine)
{
    json_t *result = json_pack("{ss sn sb}", "name", machine->name, "fits", "proven",
                               img_fits_is_proven(workspace, image, machine));
    if (image->error)
        img_json_set(result, "reason", image->error->message);
    else
        img_result_set_fit(result, workspace, image->needs, machine);
    return result;
}

static json_t *result_of_image(const ImgCommandCall *call, const ImgNeeded *image,
                               const GPtrArray *machines)
{
    const ImgWorkspace *workspace = call->inputs.workspace;
    json_t *result = json_pack("{so ss? sb so s[]}", "name", img_json_string(image->name), "ref",
                               image->ref, "examined", image->is_examined, "needs",
                               image->error ? json_pack("{sn}", "driver")
                                            : img_result_of_needs(workspace, image->needs),
                               "machines");
    img_result_set_platform(result, image->platform);
    img_foreach (const ImgMachine *, machine, machines) {
        if (runs_platform(call, machine, image))
            json_array_append_new(json_object_get(result, "machines"),
                                  result_of_machine(workspace, image, machine));
    }
    /* A catalog may well have images that are not built yet. */
    if (!img_error_is(image->error, IMG_ERROR_NOT_FOUND) ||
        !img_map_find(workspace->catalog->entries, image->name))
        img_result_set_error(result, image->error);
    return result;
}

gboolean img_command_fits(const ImgCommandCall *call, GError **error)
{
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) references =
        check_options(call, error) ? choose_references(call, error) : NULL;
    g_autoptr(GPtrArray) machines = references ? choose_machines(call, error) : NULL;
    if (!machines)
        return FALSE;
    img_foreach (const ImgMachine *, machine, machines)
        json_array_append_new(img_json_ensure(call->result, "machines", json_array),
                              json_pack("{ss ss? ss?}", "name", machine->name, "arch",
                                        machine->arch, "driver", machine->driver));
    g_autoptr(GPtrArray) found = img_fits_find(call->hosts, call->task, &call->inputs, references);
    img_foreach (const ImgNeeded *, image, found)
        json_array_append_new(images, result_of_image(call, image, machines));
    img_result_add_statuses(call->result, images);
    return img_task_check(call->task, error);
}
