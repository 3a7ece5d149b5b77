#include "fuzz.h"
#include "registry/auth.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(json_t) challenge = img_challenge_parse(text);
    g_assert_true(!img_json_is(challenge, "scheme", "bearer") || img_json_text(challenge, "realm"));
}
