# make demo    train on the bundled text for about a minute, and print a sample

DEMO_RUN = $(BUILD)/demo

.PHONY: demo
demo: $(PROGRAM)
	$(PROGRAM) train data/fables.txt -o $(DEMO_RUN) --force --time 50s
	$(PROGRAM) sample $(DEMO_RUN) --prompt 'The ' -n 500
	@echo
