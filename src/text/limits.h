/* How much text is taken. Each limit is far above real use; docs/formats.md lists them. */
#ifndef TEXT_LIMITS_H
#define TEXT_LIMITS_H

#include <stdint.h>

/* Distinct characters. One id of two bytes stays free for TOKEN_UNKNOWN. */
#define TEXT_MAX_VOCABULARY 65535

/* Bytes of one input, after decompression. Memory is the other limit. */
#define TEXT_MAX_BYTES (UINT64_C(64) << 30)

/* Past its first TEXT_FREE_EXPANSION bytes, a .gz file may be this many times its compressed size. Prose
 * gives about 3, logs 10 to 50, and one repeated byte 1,000. */
#define TEXT_MAX_EXPANSION 250
#define TEXT_FREE_EXPANSION (UINT64_C(64) << 20)

/* Bytes of one row of a table or one JSON object, as UTF-8 and with all its fields. */
#define TEXT_MAX_RECORD (16 << 20)

/* Entries under one folder, and folders within folders. */
#define TEXT_MAX_FILES 1000000
#define TEXT_MAX_FOLDER_DEPTH 64

#endif
