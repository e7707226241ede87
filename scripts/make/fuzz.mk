# make fuzz    libFuzzer, with AddressSanitizer and UndefinedBehaviorSanitizer, on each of our readers:
#   fuzz-model, fuzz-state, fuzz-preset, fuzz-text
#
# Each runs for FUZZ_SECONDS. It needs clang and its runtime libraries. An input that fails is kept in
# build/fuzz/found/; `build/fuzz/fuzz_model FILE` replays one.

FUZZ_SECONDS ?= 600
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_NAMES = model state preset text
FUZZ_TARGETS = $(addprefix fuzz-,$(FUZZ_NAMES))
FUZZ_PROGRAMS = $(addprefix $(BUILD)/fuzz_,$(FUZZ_NAMES))
.PHONY: fuzz fuzz-build fuzz-programs fuzz-seeds $(FUZZ_TARGETS)

fuzz: $(FUZZ_TARGETS)

# No input is larger than 32 KB, so an allocation of 256 MB has trusted a length.
$(FUZZ_TARGETS): fuzz-%: fuzz-build fuzz-seeds
	@mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/found
	$(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -max_len=32768 -malloc_limit_mb=256 -timeout=60 \
		-verbosity=0 -print_funcs=0 -print_final_stats=1 -dict=tests/fuzz/words.dict \
		-artifact_prefix=$(FUZZ_BUILD)/found/$*- $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/seeds/$*

fuzz-seeds: $(PROGRAM)
	@tests/fuzz/make-seeds $(PROGRAM) $(FUZZ_BUILD)/seeds

fuzz-build:
	@$(MAKE) fuzz-programs BUILD=$(FUZZ_BUILD) CC=clang OPENMP=0 CFLAGS='-O1 -g1 $(SANITIZERS) -fsanitize=fuzzer-no-link'

fuzz-programs: $(FUZZ_PROGRAMS)
$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(call objects,tests/fuzz/input.c tests/store/reseal.c) $(INTERNAL)
	$(call step,link) $(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

# The vector kernels read no file, and take many minutes to compile with the fuzzer's counters.
ifneq ($(findstring fuzzer-no-link,$(CFLAGS)),)
$(BUILD)/src/kernels/set_%.o: OWN_FLAGS += -O0 -fno-sanitize=all
endif
