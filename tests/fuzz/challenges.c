#include "fuzz.h"
#include "registry/auth.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgChallenge) challenge = img_challenge_parse(text);
    g_assert_true(!challenge || !challenge->is_bearer || challenge->realm);
}
