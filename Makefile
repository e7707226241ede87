BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES = openblas jansson libutf8proc zlib
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -fopenmp -fPIC -fvisibility=hidden -fno-math-errno \
	-ffp-contract=off -Isrc -Isrc/include $(shell pkg-config --cflags $(PACKAGES)) $(CFLAGS)
LIBS = -fopenmp $(shell pkg-config --libs $(PACKAGES)) -lm

LIBRARY = $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/% src/examples/%,$(wildcard src/*/*.c)))

all: $(BUILD)/internal.a

$(BUILD)/src/kernels/set_avx2.o: ISA_FLAGS = -mavx2 -mfma
$(BUILD)/src/kernels/set_avx512.o: ISA_FLAGS = -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
$(BUILD)/src/kernels/set_avx512_bf16.o: ISA_FLAGS = -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mavx512bf16

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ISA_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(LIBRARY)
	rm -f $@ && $(AR) rcs $@ $^

-include $(LIBRARY:.o=.d)
