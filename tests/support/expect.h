/* Assertions that Check lacks. Each shows what it saw when it fails. */
#ifndef SUPPORT_EXPECT_H
#define SUPPORT_EXPECT_H

#include <check.h>
#include <string.h>

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        const char *text_ = (text), *part_ = (part);                                                         \
        ck_assert_msg(strstr(text_, part_), "no \"%.200s\" in: %.1500s", part_, text_);                      \
    } while (0)

#define assert_lacks(text, part)                                                                             \
    do {                                                                                                     \
        const char *part_ = (part), *found_ = strstr((text), part_);                                         \
        ck_assert_msg(!found_, "\"%.200s\" is there: %.1500s", part_, found_);                               \
    } while (0)

/* `call` returns a Status and was given `&error`. */
#define assert_ok(call, error) ck_assert_msg((call) == SCRAWL_OK, "%s: %s", #call, (error).message)

#endif
