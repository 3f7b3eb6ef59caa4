/* Tests that CSV fields never start a formula, and are restored exactly. */
#include "base/random.h"
#include "importers/csv_field.h"
#include "support/test.h"

#include <csv.h>
#include <string.h>

static char *written(const char *text)
{
    char *field;
    size_t size;
    FILE *stream = open_memstream(&field, &size);
    assert_true(csv_field_write(stream, text));
    fclose(stream);
    return field;
}

static void formulas_become_text(void **state)
{
    static const char *const cases[][2] = {
        {"mug", "mug"},  {"'tis", "'tis"},   {"=1+1", "'=1+1"},     {"@a", "'@a"},  {"'-x", "''-x"},
        {" +1", "' +1"}, {"a,b", "\"a,b\""}, {"a;=b", "\"a;'=b\""}, {"a-b", "a-b"}, {"5\" x", "\"5\"\" x\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char *field = written(cases[i][0]);
        assert_string_equal(field, cases[i][1]);
        free(field);
    }
}

static void keep_field(void *field, size_t size, void *copy)
{
    memcpy(copy, field, size);
}

static void any_text_comes_back(void **state)
{
    static const char alphabet[] = "a'\" =+-@\t\r\n,;";
    struct random random = {1};
    for (int round = 0; round < 20000; round++) {
        char text[8] = "", back[32] = "";
        for (size_t i = 1 + random_below(&random, 7); i-- > 0;)
            text[i] = alphabet[random_below(&random, sizeof alphabet - 1)];
        char *field = written(text);
        struct csv_parser parser;
        csv_init(&parser, CSV_STRICT);
        assert_int_equal(csv_parse(&parser, field, strlen(field), keep_field, NULL, back), strlen(field));
        csv_fini(&parser, keep_field, NULL, back);
        csv_free(&parser);
        free(field);
        assert_null(strchr("=+-@\t\r", back[0]));
        csv_field_restore(back);
        assert_string_equal(back, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(formulas_become_text),
                                       cmocka_unit_test(any_text_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
