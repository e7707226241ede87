# make test                       every suite
# make test SUITE=base_arena      tests/base/test_arena.c alone; SUITE='ops_% base_random' picks several
#
# EMULATOR=qemu-aarch64 runs a cross build. Check's variables work too: CK_RUN_CASE, CK_VERBOSITY=verbose.

SUITE ?= %
suite_name = $(subst /test_,_,$(1:tests/%.c=%))
TEST_SOURCES := $(foreach file,$(sort $(wildcard tests/*/test_*.c)), \
	$(if $(filter $(SUITE),$(call suite_name,$(file))),$(file)))
SUITES := $(call suite_name,$(TEST_SOURCES))

# Any other C file in a folder of tests/ is code that suites share, unless it is a program of its own.
SHARED_TEST_SOURCES := $(shell grep -LE '^int (main|LLVMFuzzerTestOneInput)\b' /dev/null \
	$(filter-out $(wildcard tests/*/test_*.c),$(wildcard tests/*/*.c)))
TEST_SUPPORT = $(BUILD)/tests/support.a
TEST_CFLAGS := -Itests $(call library_flags,--cflags check)
TEST_LIBS = $(TEST_SUPPORT) $(INTERNAL) $(call library_flags,--libs check) $(LIBS) $(PROGRAM_LIBS)
TEST_RUNNER = $(BUILD)/tests/runner
TEST_ENVIRONMENT = SCRAWL_TEST_BUILD=$(BUILD) SCRAWL_TEST_EMULATOR=$(EMULATOR)
RUN_TESTS = $(TEST_ENVIRONMENT) $(EMULATOR) $(TEST_RUNNER)

$(BUILD)/tests/%.o: OWN_FLAGS += $(TEST_CFLAGS)
$(BUILD)/tests/main.o: $(BUILD)/generated/suites.inc

$(BUILD)/generated/suites.inc: FORCE
	$(if $(SUITES),,$(error no suite is named '$(SUITE)'; tests/FOLDER/test_FILE.c is the suite FOLDER_FILE))
	$(call remember,$(patsubst %,SUITE(%),$(SUITES)))

$(call objects,$(wildcard tests/*.c tests/*/*.c)): | $(BUILD)/tests/checked
$(BUILD)/tests/checked: $(BUILD)/flags
	@$(TOOLS) scripts/setup --check check && mkdir -p $(@D) && touch $@

$(TEST_SUPPORT): $(call objects,$(filter %.c,$(SHARED_TEST_SOURCES)))
	$(call step,archive) rm -f $@ && $(AR) qcs $@ $^

$(TEST_RUNNER): $(call objects,tests/main.c $(TEST_SOURCES)) $(TEST_SUPPORT) $(INTERNAL)
	$(call step,link) $(LINK) $(filter %.o,$^) $(TEST_LIBS) $(TEST_LDFLAGS) -o $@

.PHONY: test
test: $(TEST_RUNNER) $(if $(shell grep -l support/program.h /dev/null $(TEST_SOURCES)),$(PROGRAM))
	@$(RUN_TESTS)
