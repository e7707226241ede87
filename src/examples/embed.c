/* A trained model inside another program:    embed MODEL [PROMPT] */
#include <scrawl.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: embed MODEL [PROMPT]\n");
        return 2;
    }
    scrawl_error error;
    scrawl_model *model = NULL;
    scrawl_sampler *sampler = NULL;
    const char *text = NULL;
    bool failed = scrawl_model_load(argv[1], &model, &error) ||
                  scrawl_sampler_new(model, NULL, NULL, &sampler, &error) ||
                  scrawl_sampler_set(sampler, "length", "200", &error) ||
                  scrawl_sampler_set(sampler, "temperature", "0.5", &error) ||
                  scrawl_sample(sampler, argv[2], &text, NULL, &error);
    if (failed)
        fprintf(stderr, "embed: %s\n", error.message);
    else
        puts(text);
    scrawl_sampler_free(sampler);
    scrawl_model_free(model);
    return failed;
}
