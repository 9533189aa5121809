#include "base/text.h"
#include "node/config.h"
#include "support/testing.h"

#define AUTO_CONFIG HWF_CLEANUP(hwf_config_clear)

static int parse(struct hwf_config *config, const char *text, struct hwf_error *error)
{
    assert_int_equal(hwf_config_load(&(struct hwf_config_source){.file = "/dev/null"}, config, error), 0);
    return hwf_config_parse(config, "test.conf", text, strlen(text), error);
}

static void every_way_of_typing_means_the_same(void **state)
{
    static const char *const spellings[] = {
        "[calibration]\nmode = off\nidle-after = 90s\n",
        "\xef\xbb\xbf# saved by Notepad\r\n[calibration]\r\nmode = off\r\nidle-after = 90s",
        "[calibration]\rmode = off\ridle-after = 90s\r",
        "[Calibration]\nMODE=Off\nIdleAfter=1.5min\n",
        "[ calibration ] # benchmarks\n    mode: off\n\tidle_after: 1min 30s\n",
        "[calibration]\nmode = \"off\" # for now\nidle-after = '90s' ; see the manual\n",
        "[calibration]\nmode = now\n\n[server]\n[calibration]\nmode = off\t# later wins\nidle after = 90 s\n",
    };

    for (size_t i = 0; i < HWF_COUNT(spellings); i++) {
        AUTO_CONFIG struct hwf_config config = {0};
        struct hwf_error error;

        if (parse(&config, spellings[i], &error) < 0)
            fail_msg("spelling %zu: %s", i, error.message);
        assert_int_equal(config.calibration.mode, HWF_CALIBRATE_OFF);
        assert_int_equal(config.calibration.idle_after_usec, 90 * HWF_SECOND);
    }
}

static void a_mistake_gets_its_line_and_what_would_be_right(void **state)
{
    static const char *const cases[][2] = {
        {"[calibration]\n\nidle-aftr = 2s\n", "test.conf:3: unknown setting 'idle-aftr'; did you mean 'idle-after'?"},
        {"[calibration]\nmode = sometimes\n", "test.conf:2: mode: 'sometimes' is not a choice; write idle, now or off"},
        {"[calibration]\nidle-after = 30\n", "test.conf:2: idle-after: the duration '30' lacks a unit"},
        {"mode = off\n", "test.conf:1: 'mode' comes before any section; write [calibration] above it"},
        {"[server]\nmode = off\n", "test.conf:2: 'mode' belongs under [calibration], not under [server]"},
        {"[colours]\nsky = blue\n", "test.conf:2: 'sky' is under the unknown section [colours]; the sections are"},
        {"[server]\nlisten = 10842\n", "test.conf:2: listen: '10842' is not an address; write HOST:PORT"},
        {"[server]\nlisten = ::1:80\n", "[::1]:10842"},
        {"[server]\nlisten = localhost:99999\n", "from 0 to 65535"},
        {"[server]\nmax-connections = 0\n", "the minimum is 1"},
        {"[server\n", "test.conf:1: cannot read the line"},
        {"[calibration]\nmode off\n", "test.conf:2: cannot read the line"},
        {"[health]\nclass = \"gpu\n", "test.conf:2: the quote is not closed"},
        {"[health]\nclass = “gpu”\n", "test.conf:2: the value has typographic quotes"},
        {"[files]\ntextfile = /tmp/hwfacts.txt\n", "ends in .prom"},
    };

    for (size_t i = 0; i < HWF_COUNT(cases); i++) {
        AUTO_CONFIG struct hwf_config config = {0};
        struct hwf_error error;

        assert_int_equal(parse(&config, cases[i][0], &error), -EINVAL);
        assert_contains(error.message, cases[i][1]);
    }
}

static void a_long_line_is_refused_unless_it_is_a_comment(void **state)
{
    HWF_AUTO_FREE char *comment = hwf_text_format("# %0500d\n[files]\nnfd = /a#b\n", 0);
    HWF_AUTO_FREE char *setting = hwf_text_format("[files]\nnfd = /%0500d\n", 0);
    AUTO_CONFIG struct hwf_config config = {0}, other = {0};
    struct hwf_error error;

    assert_int_equal(parse(&config, comment, &error), 0);
    assert_string_equal(config.files.nfd, "/a#b");
    assert_int_equal(parse(&other, setting, &error), -EINVAL);
    assert_contains(error.message, "test.conf:2: the line is longer than");
}

static void drop_ins_override_the_file_and_flags_override_both(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_FREE char *file = hwf_text_format("%s/a.conf", directory);
    HWF_CLEANUP(hwf_config_source_clear) struct hwf_config_source source = {.file = file};
    AUTO_CONFIG struct hwf_config config = {0}, flagged = {0};

    scratch_write(directory, "[server]\nlisten = :1\nmax-connections = 5\nrequest-timeout = 3s\n", "a.conf");
    scratch_write(directory, "[server]\nmax-connections = 7\nrequest-timeout =\n", "a.conf.d/20-last.conf");
    scratch_write(directory, "[server]\nmax-connections = 6\nlisten = :2\n", "a.conf.d/10-first.conf");
    scratch_write(directory, "not read", "a.conf.d/30-old.conf.dpkg-old");
    assert_int_equal(hwf_config_load(&source, &config, NULL), 0);
    assert_int_equal(config.server.max_connections, 7);
    assert_int_equal(config.server.request_timeout_usec, 10 * HWF_SECOND);
    assert_int_equal(config.server.listen.count, 2);

    hwf_config_source_add(&source, (struct hwf_config_flag){"listen", "server", "listen", ":3"});
    assert_int_equal(hwf_config_load(&source, &flagged, NULL), 0);
    assert_int_equal(flagged.server.listen.count, 1);
    assert_string_equal(flagged.server.listen.items[0], ":3");
}

static void a_recording_gets_no_state_from_the_file(void **state)
{
    SCRATCH char *directory = scratch_new();
    HWF_AUTO_FREE char *file = hwf_text_format("%s/a.conf", directory);
    AUTO_CONFIG struct hwf_config config = {0};

    scratch_write(directory, "[node]\nstate-dir = /srv/state\n", "a.conf");
    assert_int_equal(hwf_config_load(&(struct hwf_config_source){.file = file, .sysroot = "tree"}, &config, NULL), 0);
    assert_null(config.node.state_directory);
}

static void the_printed_defaults_are_valid_with_every_setting_switched_on(void **state)
{
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    AUTO_CONFIG struct hwf_config config = {0};
    struct hwf_error error;

    hwf_config_write_defaults(&text);
    for (char *at = text.data; (at = strstr(at, "\n#")); at++)
        if (at[2] != ' ')
            at[1] = ' ';
    assert_contains(text.data, "\n max-connections = 256\n");
    if (parse(&config, text.data, &error) < 0)
        fail_msg("%s", error.message);
}

static void a_list_holds_4096_words_and_no_more(void **state)
{
    AUTO_CONFIG struct hwf_config config = {0};
    HWF_AUTO_BUFFER struct hwf_buffer text = {0};
    struct hwf_error error;

    hwf_buffer_add(&text, "[export]\n");
    for (int i = 0; i < 50000; i++)
        hwf_buffer_printf(&text, "site-features = rack%d\n", i);
    assert_true(parse(&config, text.data, &error) < 0);
    assert_contains(error.message, "test.conf:4098: site-features: the list has more than the limit of 4096 words");
    assert_int_equal(config.export.site_features.count, 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_typing_means_the_same),
        cmocka_unit_test(a_mistake_gets_its_line_and_what_would_be_right),
        cmocka_unit_test(a_long_line_is_refused_unless_it_is_a_comment),
        cmocka_unit_test(drop_ins_override_the_file_and_flags_override_both),
        cmocka_unit_test(a_recording_gets_no_state_from_the_file),
        cmocka_unit_test(the_printed_defaults_are_valid_with_every_setting_switched_on),
        cmocka_unit_test(a_list_holds_4096_words_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
