/*
 * Indexes a folder by its subfolders, trains, and then says what a photo shows and what looks like it.
 *
 *     cc lookup.c $(pkg-config --cflags --libs stipple) -o lookup
 *     ./lookup things.db FOLDER PHOTO
 */
#include <stipple/stipple.h>

#include <stdio.h>

static stipple_status print_match(void *context, size_t query, const stipple_photo *photo, double distance,
                                  stipple_error *error)
{
    (void)context, (void)query, (void)error;
    printf("%.3f %s\n", distance, photo->path);
    return STIPPLE_OK;
}

static stipple_status learn(stipple_catalogue *catalogue, const char *folder, stipple_error *error)
{
    const stipple_index_options options = {
        .paths = &folder, .path_count = 1, .label_from_folder = STIPPLE_ON};
    const stipple_status status = stipple_index(catalogue, &options, NULL, error);
    return status ? status : stipple_train(catalogue, &(stipple_train_options){0}, NULL, error);
}

static stipple_status print_label(stipple_catalogue *catalogue, const char *path, stipple_error *error)
{
    stipple_recogniser *recogniser;
    stipple_recognition recognition;
    stipple_status status = stipple_recogniser_open(catalogue, NULL, NULL, &recogniser, error);
    if (!status)
        status = stipple_recognise_files(recogniser, &path, 1, 1, &recognition, error, error);
    if (!status)
        status = error->status; /* the outcome for the one file */
    if (!status)
        puts(recognition.answer.label ? recognition.answer.label : "unknown");
    stipple_recogniser_close(recogniser);
    return status;
}

static stipple_status print_similar(stipple_catalogue *catalogue, const stipple_picture *picture,
                                    stipple_error *error)
{
    stipple_describer *describer;
    int8_t vector[256]; /* the size of the default kind; stipple_describer_kind gives that of any */
    const stipple_search search = {.vectors = vector, .count = 1, .k = 3};
    stipple_status status = stipple_describer_create(catalogue, NULL, &describer, error);
    if (!status)
        status = stipple_describe(describer, picture, vector, error);
    if (!status)
        status = stipple_search_photos(catalogue, &search, print_match, NULL, error);
    stipple_describer_destroy(describer);
    return status;
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("Usage: lookup CATALOGUE FOLDER PHOTO\n", stderr);
        return 2;
    }
    stipple_catalogue *catalogue;
    stipple_picture *picture = NULL;
    stipple_error error;
    stipple_status status = stipple_catalogue_open(words[1], STIPPLE_CREATE, &catalogue, &error);
    if (!status)
        status = learn(catalogue, words[2], &error);
    if (!status)
        status = stipple_picture_read(words[3], &picture, &error);
    if (!status)
        status = print_label(catalogue, words[3], &error);
    if (!status)
        status = print_similar(catalogue, picture, &error);
    if (status)
        fprintf(stderr, "%s\n", error.message);
    stipple_picture_destroy(picture);
    stipple_catalogue_close(catalogue);
    return status != STIPPLE_OK;
}
