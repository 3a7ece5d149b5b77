#include "engine/place.h"

#include "core/text.h"
#include "core/units.h"

#define COUNT "([0-9]{1,6})/([0-9]{1,6})"

static ImgStepPlace count_from_end(const char *number, const char *total)
{
    gint64 after = img_units_number(total, 0) - img_units_number(number, 0);
    return (ImgStepPlace){after >= 0, (guint)MAX(after, 0), .stage_number = -1};
}

ImgStepPlace img_step_place_read(const char *heading)
{
    g_auto(GStrv) buildkit = img_text_capture(
        "\\[(?:linux/\\S+ +)?(?:stage-([0-9]{1,6}) |([^\\s/]+) )? *" COUNT "\\] .*", heading);
    g_auto(GStrv) classic =
        img_text_capture("(?:\\[([0-9]{1,6})/[0-9]+\\] )?(Step|STEP) " COUNT " ?:.*", heading);
    ImgStepPlace place = {0};
    if (classic) {
        place = count_from_end(classic[2], classic[3]);
        place.in_stage = img_text_is(classic[1], "STEP");
        place.stage_number = (int)img_units_number(classic[0], 0) - 1;
    } else if (buildkit) {
        place = count_from_end(buildkit[2], buildkit[3]);
        place.in_stage = place.files_only = TRUE;
        place.stage_number = (int)img_units_number(buildkit[0], -1);
        g_strlcpy(place.stage_name, buildkit[1], sizeof place.stage_name);
    }
    return place;
}
