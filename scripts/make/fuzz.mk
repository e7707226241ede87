# make fuzz            libFuzzer, with AddressSanitizer and UndefinedBehaviorSanitizer, on each of our
#                      readers for FUZZ_SECONDS: fuzz-model, fuzz-state, fuzz-preset, fuzz-text, fuzz-tokenizer,
#                      and fuzz-folder for each file of a Hugging Face folder
# make test-readers    in the same build, FUZZ_RUNS inputs for each from a fixed seed, and the readers' suites
#
# Both need clang and its runtime libraries. An input that fails is kept in build/fuzz/found/;
# `build/fuzz/fuzz_model FILE` replays one.

FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 5000
READER_SUITES = base_% settings_% text_% tokens_% store_% interop_%
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_NAMES = model state preset text folder tokenizer
FUZZ_TARGETS = $(addprefix fuzz-,$(FUZZ_NAMES))
FUZZ_PROGRAMS = $(addprefix $(BUILD)/fuzz_,$(FUZZ_NAMES))
QUICK_FUZZ_TARGETS = $(addprefix quick-,$(FUZZ_TARGETS))
IN_FUZZ_BUILD = BUILD=$(FUZZ_BUILD) CC=clang OPENMP=0 CFLAGS='-O1 -g1 $(SANITIZERS) -fsanitize=fuzzer-no-link'
.PHONY: fuzz fuzz-build fuzz-programs fuzz-seeds test-readers sanitized-readers $(FUZZ_TARGETS) $(QUICK_FUZZ_TARGETS)

fuzz: $(FUZZ_TARGETS)
test-readers: sanitized-readers $(QUICK_FUZZ_TARGETS)

# $(call run_fuzzer,options,folder for new inputs) in a rule whose stem is the reader.
# No input is larger than 32 KB, so an allocation of 256 MB has trusted a length.
run_fuzzer = mkdir -p $2 $(FUZZ_BUILD)/found && $(FUZZ_BUILD)/fuzz_$* $1 -max_len=32768 -malloc_limit_mb=256 \
	-timeout=60 -verbosity=0 -print_funcs=0 -dict=tests/fuzz/words.dict \
	-artifact_prefix=$(FUZZ_BUILD)/found/$*- $2 $(FUZZ_BUILD)/seeds/$*

$(FUZZ_TARGETS): fuzz-%: fuzz-build fuzz-seeds
	$(call run_fuzzer,-max_total_time=$(FUZZ_SECONDS) -print_final_stats=1,$(FUZZ_BUILD)/corpus/$*)

# It starts from the seeds alone, whatever earlier runs have found. It takes no hints from compared values,
# since addresses are among them and would make each run different.
$(QUICK_FUZZ_TARGETS): quick-fuzz-%: fuzz-build fuzz-seeds
	@rm -rf $(FUZZ_BUILD)/quick/$*
	@$(call run_fuzzer,-seed=1 -runs=$(FUZZ_RUNS) -reload=0 -use_cmp=0 -use_memmem=0,$(FUZZ_BUILD)/quick/$*) \
		2>$(FUZZ_BUILD)/$*.log || { cat $(FUZZ_BUILD)/$*.log; exit 1; }
	@echo "The $* reader kept its properties on $(FUZZ_RUNS) inputs."

sanitized-readers: fuzz-build
	@$(SANITIZER_OPTIONS) $(MAKE) test SUITE='$(READER_SUITES)' $(IN_FUZZ_BUILD)

fuzz-seeds: $(PROGRAM)
	@tests/fuzz/make-seeds $(PROGRAM) $(FUZZ_BUILD)/seeds

fuzz-build:
	@$(MAKE) fuzz-programs $(IN_FUZZ_BUILD)

fuzz-programs: $(FUZZ_PROGRAMS)
$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(call objects,tests/fuzz/input.c tests/store/reseal.c) $(INTERNAL)
	$(call step,link) $(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

# The vector kernels read no file, and take many minutes to compile with the fuzzer's counters.
ifneq ($(findstring fuzzer-no-link,$(CFLAGS)),)
$(BUILD)/src/kernels/set_%.o: OWN_FLAGS += -O0 -fno-sanitize=all
endif
