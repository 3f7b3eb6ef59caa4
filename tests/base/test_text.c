/* Checking UTF-8, and the round trip from any path to text and back. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

#include <string.h>

static void tells_utf8_from_other_bytes(void **state)
{
    const char *valid[] = {"", "plain", "caf\xc3\xa9", "\xe2\x82\xac", "\xf4\x8f\xbf\xbf"};
    const char *invalid[] = {"caf\xe9",      "\xc0\x80",         "\xe0\x9f\xbf",
                             "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"};
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        assert_true(text_is_utf8(valid[i]));
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(text_is_utf8(invalid[i]));
}

static void a_stray_byte_becomes_a_private_character(void **state)
{
    char *text = text_from_path("caf\xeb \xc3\xa9");
    assert_string_equal(text, "caf\uefeb \u00e9");
    free(text);
}

static void any_path_comes_back_from_its_text(void **state)
{
    static const uint8_t awkward[] = {'a', '/', 0xee, 0xbe, 0xbf, 0x80, 0xc3, 0xf0, 0x90, 0xff};
    struct random random = {1};
    for (int round = 0; round < 20000; round++) {
        char path[12] = "";
        for (size_t i = 0, size = random_below(&random, sizeof path); i < size; i++)
            path[i] = (char)awkward[random_below(&random, sizeof awkward)];
        char *text = text_from_path(path);
        assert_true(text_is_utf8(text));
        text_to_path(text);
        assert_string_equal(text, path);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tells_utf8_from_other_bytes),
        cmocka_unit_test(a_stray_byte_becomes_a_private_character),
        cmocka_unit_test(any_path_comes_back_from_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
