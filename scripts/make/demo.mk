# make demo    train the default preset on the bundled text, and print a sample

DEMO_RUN = $(BUILD)/demo

.PHONY: demo
demo: $(PROGRAM)
	$(PROGRAM) train data/fables.txt -o $(DEMO_RUN) --force
	$(PROGRAM) sample $(DEMO_RUN) --prompt 'The ' -n 500
