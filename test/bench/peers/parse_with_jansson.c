/* Parses each line of a file with jansson, and prints how many there were. */
#include <jansson.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return EXIT_FAILURE;
    char *line = NULL;
    size_t capacity = 0, count = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0;) {
        json_t *row = json_loadb(line, (size_t)size, 0, NULL);
        count += row != NULL;
        json_decref(row);
    }
    free(line);
    fclose(file);
    printf("%zu\n", count);
    return EXIT_SUCCESS;
}
