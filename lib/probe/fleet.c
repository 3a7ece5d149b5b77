#include "probe/fleet.h"

#include "core/table.h"
#include "probe/say.h"

static const char *cell(const json_t *row, const char *column)
{
    return g_intern_string(img_json_text(row, column));
}

GPtrArray *img_fleet_read(void)
{
    GPtrArray *fleet = img_array_new(g_free);
    g_autoptr(json_t) rows =
        img_table_parse(img_text_or(img_variable("IMGCTL_FLEET"), ""), "IMGCTL_FLEET", NULL);
    img_json_each (rows, row) {
        const char *ptx = cell(row, "ptx");
        guint minor = img_number(img_group(".*\\.(.*)", ptx, 0));
        g_ptr_array_add(fleet,
                        img_new(ImgFleetMachine, cell(row, "name"), img_number(cell(row, "gpu")),
                                cell(row, "driver"), cell(row, "cuda"),
                                ptx ? img_number(ptx) * 10 + minor : G_MAXUINT));
    }
    return fleet;
}

const ImgFleetMachine *img_fleet_too_old(const GPtrArray *fleet, guint cuda)
{
    img_foreach (const ImgFleetMachine *, machine, fleet) {
        if (machine->cuda && img_number(machine->cuda) < cuda)
            return machine;
    }
    return NULL;
}

void img_fleet_say_too_old(const ImgFleetMachine *machine, const char *what, guint cuda,
                           const char *file)
{
    img_say_failed(img_format("%s is built for CUDA %u, and the fleet's '%s' has driver %s, which "
                              "runs CUDA %s at most",
                              what, cuda, machine->name, machine->driver, machine->cuda),
                   file, "no GPU on that machine: the driver is too old for the CUDA run-time",
                   img_format("install its build for CUDA %u, or update that driver",
                              img_number(machine->cuda)));
}
