# make test-dates                   train the date example in full, and require 99% of unseen dates
# make bench-mixers TEXT=book.txt   each mixer's loss, and its time and memory by context, as Markdown;
#                                   MIXERS=--help lists the options

.PHONY: test-dates bench-mixers

test-dates: $(BUILD)/examples/dates
	@$(EMULATOR) $< >$(BUILD)/dates.out
	@awk '{ print } NR == 1 { enough = $$1 >= 0.99 * $$3 } END { exit !enough }' $(BUILD)/dates.out

bench-mixers: $(PROGRAM)
	@python3 scripts/peers/mixers.py --program $(PROGRAM) $(MIXERS) $(call quote,$(or $(TEXT),data/fables.txt))
