#include "config/machine.h"

#include "core/text.h"

const char *const IMG_GPU_ROUTES[] = {"auto", "request", "cdi", "devices", NULL};
static const char *const REACHES[] = {"", "engine", "kubernetes", "slurm", "command", NULL};
static const char *const RUNTIMES[] = {"pyxis", "apptainer", NULL};

static const ImgField FIELDS[] = {
    {IMG_FIELD(ImgMachine, name, TEXT)},
    {IMG_FIELD(ImgMachine, arch, TEXT)},
    {IMG_FIELD(ImgMachine, driver, TEXT)},
    {IMG_FIELD(ImgMachine, brand, TEXT)},
    {IMG_FIELD(ImgMachine, platform, TEXT)},
    {IMG_FIELD(ImgMachine, attach, CHOICE), .choices = IMG_GPU_ROUTES},
    {IMG_FIELD(ImgMachine, compat, FLAG)},
    {IMG_FIELD(ImgMachine, gate, FLAG), "true"},
    {IMG_FIELD(ImgMachine, test.timeout, SECONDS), "1h"},
    {IMG_FIELD(ImgMachine, test.engine.host, TEXT)},
    {IMG_FIELD(ImgMachine, test.engine.cert_path, TEXT)},
    {IMG_FIELD_AT("test.engine.device", ImgMachine, test.device, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.kubeconfig, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.context, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.namespace, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.resource, TEXT), "nvidia.com/gpu"},
    {IMG_FIELD(ImgMachine, test.kubernetes.runtime_class, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.service_account, TEXT)},
    {IMG_FIELD(ImgMachine, test.kubernetes.node_selector, MAP)},
    {IMG_FIELD(ImgMachine, test.kubernetes.labels, MAP)},
    {IMG_FIELD(ImgMachine, test.kubernetes.requests, MAP)},
    {IMG_FIELD(ImgMachine, test.kubernetes.tolerate, LIST)},
    {IMG_FIELD(ImgMachine, test.kubernetes.pull_secrets, LIST)},
    {IMG_FIELD(ImgMachine, test.kubernetes.run_as, NUMBER)},
    {IMG_FIELD(ImgMachine, test.slurm.runtime, CHOICE), .choices = RUNTIMES},
    {IMG_FIELD(ImgMachine, test.slurm.args, LIST)},
    {IMG_FIELD(ImgMachine, test.slurm.runtime_args, LIST)},
    {IMG_FIELD(ImgMachine, test.command, LIST)},
    {IMG_FIELD_AT("", ImgMachine, as_written, AS_WRITTEN)},
    {0},
};
const ImgShape IMG_MACHINE_SHAPE = {sizeof(ImgMachine), FIELDS};

/* Sets *@reach to the last way that @test names. */
static guint count_ways(const json_t *test, ImgReach *reach)
{
    guint count = 0;
    for (ImgReach each = IMG_REACH_ENGINE; REACHES[each]; each++) {
        if (!json_object_get(test, REACHES[each]))
            continue;
        *reach = each;
        count++;
    }
    return count;
}

void img_machine_complete(ImgMachine *machine, const json_t *written, const char *home)
{
    count_ways(json_object_get(written, "test"), &machine->test.reach);
    img_shape_anchor(&machine->test.engine.cert_path, home);
    img_shape_anchor(&machine->test.kubernetes.kubeconfig, home);
    g_autoptr(json_t) kind = json_deep_copy(written);
    json_object_del(kind, "test");
    g_free(machine->as_written);
    machine->as_written = img_json_dump(kind);
}

static gboolean check_test(const ImgYaml *yaml, const json_t *test, GError **error)
{
    ImgReach reach = IMG_REACH_NONE;
    if (test && count_ways(test, &reach) != 1)
        return img_yaml_fail(yaml, test, error,
                             "test: give one of engine, kubernetes, slurm and command; for a pod "
                             "with no settings, write `kubernetes: {}`");
    const json_t *command = json_object_get(test, "command");
    g_autofree char *words = img_json_join(command, " ");
    if (command && !(strstr(words, "{image}") && strstr(words, "{command}")))
        return img_yaml_fail(yaml, command, error,
                             "command: it must have both \"{image}\" and \"{command}\", in quotes");
    return TRUE;
}

gboolean img_machines_check(const ImgYaml *yaml, GError **error)
{
    const json_t *fleet = json_object_get(img_yaml_root(yaml), "fleet");
    img_json_each (fleet, machine) {
        const char *name = img_json_text(machine, "name");
        if (img_json_find(fleet, "name", name) != machine)
            return img_yaml_fail(yaml, machine, error, "fleet: two machines are named '%s'", name);
        if (!check_test(yaml, json_object_get(machine, "test"), error))
            return FALSE;
    }
    return TRUE;
}

const ImgMachine *img_machines_find(const GPtrArray *fleet, const char *name)
{
    img_foreach (const ImgMachine *, machine, fleet) {
        if (img_text_is(machine->name, name))
            return machine;
    }
    return NULL;
}

ImgMachine *img_machine_new(const char *name)
{
    g_autoptr(json_t) written = json_pack("{so}", "name", img_json_string(name));
    return img_shape_new(&IMG_MACHINE_SHAPE, NULL, written);
}

void img_machine_free(ImgMachine *machine)
{
    if (machine)
        img_shape_clear(&IMG_MACHINE_SHAPE, machine);
    g_free(machine);
}
